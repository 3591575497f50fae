// What the server and the page say to each other about the trend. It has types only.

/** Of the viewer's own cells. */
export interface TrendPoint {
  /** Milliseconds since the Unix epoch. */
  readonly time: number;
  readonly compliant: number;
  readonly nonCompliant: number;
  readonly other: number;
}

export interface TrendStep extends TrendPoint {
  /** The worst moment since the point before, if its compliant share is below that of both points. */
  readonly dip?: TrendPoint;
}

/** `GET api/trend?hours=N`. Without a database it reaches back only to the start of the process. */
export interface Trend {
  readonly source: 'database' | 'memory';
  readonly points: readonly TrendStep[];
}
