import { valueAt, type JsonObject } from '../../api/json.js';
import { parseWindow } from '../../api/maintenance-window.js';
import { ruleOf } from '../../placement/windows/window-set.js';
import { error, warning, type Problem } from './finding.js';

/** The operator's messages begin with the field that is at fault, except that for a zone. */
function pathOf(object: JsonObject, message: string): string[] {
  const field = message.includes('is not a time zone') ? 'timeZone' : (message.split(' ')[0] ?? '');
  return valueAt(object, 'spec', field) === undefined ? ['spec'] : ['spec', field];
}

/** A zone that only the clusters give is not known here, so UTC stands in for it. */
export function checkWindow(object: JsonObject, now: number): Problem[] {
  const window = parseWindow(object);
  const { periods } = ruleOf(window, window.spec.timeZone ?? 'UTC');
  if (typeof periods !== 'function') {
    const { errorMessage } = periods;
    const message = `${errorMessage}. An invalid window holds every change on its clusters`;
    return [error('invalid-window', pathOf(object, errorMessage), message)];
  }
  const { isInPeriod, until } = periods(now);
  if (window.spec.action !== 'Allow' || isInPeriod || until < Infinity) return [];
  const message = 'its period has ended, so its clusters take no change unless another window lets them';
  return [warning('window-ended', pathOf(object, 'end'), message)];
}
