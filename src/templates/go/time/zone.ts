import { floorMod } from './calendar.js';
import { abbreviate } from './zone-abbreviations.js';

export interface Zone {
  readonly name: string;
  /** What one question to it costs a template. */
  readonly steps: number;
  /** Seconds east of UTC. */
  offsetAt(epochSeconds: bigint): number;
  /** Empty if it has none. */
  abbreviationAt(epochSeconds: bigint): string;
}

export function fixedZone(offsetSeconds: number, name = ''): Zone {
  return { name, steps: 0, offsetAt: () => offsetSeconds, abbreviationAt: () => name };
}

export const UTC: Zone = fixedZone(0, 'UTC');

const STEPS_PER_INTL_CALL = 60;
const STEPS_PER_LOAD = 3000;

const ZONE_NAME = /^[A-Z][\w+-]{1,19}(?:\/[A-Z][\w+-]{1,19}){0,2}$/;
/** `Intl` also takes Java's `PST`, `IST` and so on, which are not in the time zone database. */
const JAVA_NAME = /^(?!CET|EET|EST|GMT|HST|MET|MST|PRC|ROC|ROK|UCT|UTC|WET)\w{3}$|^SystemV/;
const UTC_NAME = /^(?:Etc\/)?(?:UTC|UCT|Universal|Zulu)$/;
const GMT_NAME = /^(?:Etc\/)?(?:GMT[+-]?0?|Greenwich)$/;
const MAX_CACHED_ZONES = 128;

const YEAR_2400 = 13_569_465_600n;
const YEAR_1600 = -11_676_096_000n;
const FOUR_CENTURIES = 12_622_780_800n;

/** A moment that `Date` can hold and at which a zone's rules are the same. */
function representable(seconds: bigint): number {
  if (seconds < YEAR_1600) return Number(YEAR_1600) * 1000;
  return (
    Number(seconds < YEAR_2400 ? seconds : YEAR_2400 + floorMod(seconds - YEAR_2400, FOUR_CENTURIES)) * 1000
  );
}

function describer(timeZone: string, timeZoneName: 'long' | 'longOffset'): (seconds: bigint) => string {
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName, year: 'numeric' });
  return (seconds) => format.format(representable(seconds)).replace(/^\d+\W+(?:at )?/, '');
}

function loadZone(name: string): Zone | undefined {
  if (UTC_NAME.test(name)) return { ...UTC, name };
  if (GMT_NAME.test(name)) return { ...fixedZone(0, 'GMT'), name };
  let canonical: string;
  try {
    canonical = new Intl.DateTimeFormat('en-US', { timeZone: name }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
  // Names are case-sensitive in Go, and not in `Intl`.
  if (canonical !== name && canonical.toLowerCase() === name.toLowerCase()) return undefined;

  const [offsetText, englishName] = [describer(name, 'longOffset'), describer(name, 'long')];
  const offsetAt = (seconds: bigint): number => {
    const [, sign, hours = 0, minutes = 0, rest = 0] =
      /GMT(.)(\d+):(\d+)(?::(\d+))?/.exec(offsetText(seconds)) ?? [];
    const magnitude = Number(hours) * 3600 + Number(minutes) * 60 + Number(rest);
    return sign === '+' ? magnitude : 0 - magnitude;
  };
  return {
    name,
    steps: STEPS_PER_INTL_CALL,
    offsetAt,
    abbreviationAt: (seconds) => {
      const offset = offsetAt(seconds);
      const isLocalMeanTime = offset % 900 !== 0 && offset === offsetAt(YEAR_1600);
      return isLocalMeanTime ? 'LMT' : abbreviate(canonical, englishName(seconds), offset);
    },
  };
}

const zones = new Map<string, Zone | undefined>();
let local: { readonly setting: string | undefined; readonly zone: Zone } | undefined;

/** The process's zone. */
export function localZone(): Zone {
  const setting = process.env.TZ;
  if (local === undefined || local.setting !== setting) {
    const zone = loadZone(new Intl.DateTimeFormat().resolvedOptions().timeZone) ?? UTC;
    // Go names it after `TZ` when that is set.
    local = { setting, zone: { ...zone, name: setting === undefined ? 'Local' : zone.name } };
  }
  return local.zone;
}

/** A zone of the time zone database, or `Local`. The empty name is UTC. */
export function namedZone(name: string): Zone | undefined {
  if (name === '' || name === 'UTC') return UTC;
  if (name === 'Local') return localZone();
  if (!ZONE_NAME.test(name) || JAVA_NAME.test(name)) return undefined;
  if (!zones.has(name)) {
    if (zones.size >= MAX_CACHED_ZONES) zones.clear();
    zones.set(name, loadZone(name));
  }
  return zones.get(name);
}

/** What `namedZone` may cost. It ignores the cache, so that a template's outcome does not depend on others. */
export function stepsToLoad(name: string): number {
  return ['', 'UTC', 'Local'].includes(name) ? 0 : STEPS_PER_LOAD;
}

/** When a wall clock in the zone shows this time. One that is skipped or repeated is settled as in Go. */
export function epochSecondsOf(wallSeconds: bigint, zone: Zone): bigint {
  const estimate = wallSeconds - BigInt(zone.offsetAt(wallSeconds));
  return wallSeconds - BigInt(zone.offsetAt(estimate));
}
