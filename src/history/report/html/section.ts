import { markup, type Content, type Markup } from './markup.js';
import { numberText } from './text.js';

export interface Section {
  readonly id: string;
  readonly title: string;
  /** How many entries there are, listed or not. */
  readonly count?: number;
  /** What the section shows and what it leaves out. */
  readonly lead: Content;
  readonly body: Iterable<Markup>;
}

function titleOf({ title, count }: Section): Markup {
  return markup`${title}${count !== undefined && markup` <span class="tally">${numberText(count)}</span>`}`;
}

export function contents(sections: readonly Section[]): Markup {
  const links = sections.map((one) => markup`<li><a href="#${one.id}">${titleOf(one)}</a></li>`);
  return markup`<nav aria-label="Contents"><ul>${links}</ul></nav>\n`;
}

export function* sectionMarkup(section: Section): Iterable<Markup> {
  const { id, lead, body } = section;
  yield markup`<section class="card" id="${id}" aria-labelledby="${id}-title">
    <header><h2 id="${id}-title">${titleOf(section)}</h2><p class="lead">${lead}</p></header>\n`;
  yield* body;
  yield markup`</section>\n`;
}

/** The sentence that says that a list has been cut. */
export const cutNotice = (text: string): Markup => markup` <strong class="cut">${text}</strong>`;
