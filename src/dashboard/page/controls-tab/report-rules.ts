// The tab counts, orders and rounds with the report's own code, so that the two cannot differ. scripts/bundle.js joins
// that code into this module, because a browser is served only the page's folder.
export { ANNOTATIONS } from '../../../api/well-known.js';
export { hasTooManyCombinations, pathsOf, UNCLASSIFIED } from '../../../history/report/classification.js';
export { compareRowNames } from '../../../history/report/outline.js';
export { NO_FILTER } from '../../../history/report/request.js';
export { worstOf } from '../../../history/report/row-clock.js';
export { percentOf, STATES, totalOf } from '../../../history/report/wording.js';
