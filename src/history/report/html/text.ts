// Numbers, times and lists of names, as the page shows them.
import { wholeSeconds } from '../wording.js';
import { markup, type Markup } from './markup.js';

export const numberText = (count: number): string => count.toLocaleString('en-US');

export function countText(count: number, one: string, many = `${one}s`): string {
  return `${numberText(count)} ${count === 1 ? one : many}`;
}

function dateAndClock(time: string): readonly [date: string, clock: string] {
  const [date = '', clock = ''] = wholeSeconds(time).split(/[TZ]/);
  return [date, clock];
}

/** Such as `2025-01-05 06:00:00`. Midnight is given as the date alone. */
export function shortTimeText(time: string): string {
  return dateAndClock(time).join(' ').replace(' 00:00:00', '');
}

/** A line can break only between the date and the time of day. */
export function moment(time: string): Markup {
  const [date, clock] = dateAndClock(time);
  return markup`<time datetime="${wholeSeconds(time)}"><span>${date}</span> <span>${clock}</span></time>`;
}

export function secondsBetween({ since, until }: { readonly since: string; readonly until: string }): number {
  return (Date.parse(until) - Date.parse(since)) / 1000;
}

/** Text that stands in for a missing value. It is styled so that no real value can pass for it. */
export const absent = (text: string): Markup => markup`<i class="absent">${text}</i>`;

export const detail = (text: string): Markup => markup`<small>${text}</small>`;

/** A longer list is cut, and says so. */
export function nameList(names: readonly string[], most: number): Markup {
  const rest = names.length - most;
  const items = names.slice(0, most).map((name) => markup`<li>${name}</li> `);
  return markup`<ul class="names">${items}</ul>${rest > 0 && absent(`and ${numberText(rest)} more in the JSON form`)}`;
}
