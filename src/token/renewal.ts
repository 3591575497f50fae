export interface TokenRefreshConfig {
  /** What to ask for. The server may give less. */
  readonly lifetimeSeconds: number;
  /** A token is renewed at a random moment between these two margins before it expires. */
  readonly leastRefreshMarginMs: number;
  readonly greatestRefreshMarginMs: number;
  /** Told of each renewal that fails. Attempts go on, and until it has expired the old token stays in use. */
  readonly onFailedRefresh?: (error: Error, state: { readonly expired: boolean }) => void;
}

export const DEFAULT_TOKEN_REFRESH: TokenRefreshConfig = {
  lifetimeSeconds: 7200,
  leastRefreshMarginMs: 5 * 60_000,
  greatestRefreshMarginMs: 10 * 60_000,
};

/** How long to use a new token. A margin that would leave next to nothing gives way to half its life. */
export function renewalDelayMs(lifetimeMs: number, config: TokenRefreshConfig, random: number): number {
  const { leastRefreshMarginMs: least, greatestRefreshMarginMs: greatest } = config;
  const delayMs = lifetimeMs - (least + (greatest - least) * random);
  return delayMs >= 1000 ? delayMs : Math.max(lifetimeMs / 2, 1000);
}
