import type { RolloutList } from '../../rollouts/wire.js';
import { has, recognised, request } from '../api.js';
import type { Source } from '../poller.js';

const TIMEOUT_MS = 15_000;

const isList = (body: unknown): body is RolloutList => has(body, 'rollouts');

export const ROLLOUTS: Source<RolloutList> = {
  async load(signal) {
    const init = { signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]) };
    return recognised(await (await request('api/rollouts', init)).json(), isList);
  },
  minRestMs: () => 2000,
  maxRestMs: 15_000,
};
