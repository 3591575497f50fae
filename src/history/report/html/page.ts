import type { Report } from '../model.js';
import { percentOf, STATES } from '../wording.js';
import { markup } from './markup.js';

export function* reportHtml({ since, until, notes, total }: Report): Iterable<string> {
  yield markup`<!doctype html><html lang="en"><meta charset="utf-8"><title>Compliance report</title>
    <h1>Compliance report</h1><p>From ${since} until ${until}</p>${notes.map((note) => markup`<p>${note}</p>`)}
    <ul>${STATES.map((state) => markup`<li>${percentOf(total.seconds, state)} ${state}</li>`)}</ul></html>\n`.toString();
}
