import { LIFETIME_SECONDS, lifetimeSecondsOf, longestCheckGapMs } from '../../token/stored-token.js';

const UNITS = [
  ['days', 86_400],
  ['hours', 3600],
  ['minutes', 60],
] as const;

function inWords(seconds: number): string {
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? ['seconds', 1];
  return `${Math.floor(seconds / size)} ${unit}`;
}

/** What the user must know if the server has granted less than was asked for. */
export function shortLifeNotes(token: string, holder: 'operator' | 'agent'): string[] {
  const seconds = lifetimeSecondsOf(token);
  if (seconds >= LIFETIME_SECONDS) return [];
  const [life, half] = [inWords(seconds), inWords(seconds / 2)];
  return [
    `The server shortened the token's life from ${inWords(LIFETIME_SECONDS)} to ${life}. The ${holder} renews it every ${half}, and must be running within ${life}. After an outage of more than ${half}, you may have to join again.`,
  ];
}

/** An agent renews its token only at a heartbeat. */
export function agentHeartbeatProblem(token: string, heartbeatSeconds: number): string | undefined {
  const longest = Math.floor(longestCheckGapMs(token) / 1000);
  if (heartbeatSeconds <= longest) return undefined;
  return `The hub's tokens last ${inWords(lifetimeSecondsOf(token))}, so the agent might not renew its own in time. Pass --heartbeat-seconds ${longest} or less.`;
}
