// What the server and the page say to each other about a cell. It has types only.
import type { Explanation } from '../../inspect/explain/explanation.js';

/** `GET api/cell?policy=KEY&cluster=NAME`. */
export interface CellDetail {
  readonly explanation: Explanation;
  /** From the database, newest first. Absent without one. */
  readonly history?: readonly {
    readonly time: string;
    readonly template: string;
    readonly compliance: string;
    readonly message: string;
  }[];
}
