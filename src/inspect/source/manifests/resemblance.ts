// Judges a file that could not be read as objects, so it has only the text to go by.
import { APPS_GROUP, CLUSTER_GROUP, OWN_GROUP, POLICY_GROUP } from '../../../api/resources.js';

const GROUPS: readonly string[] = [POLICY_GROUP, CLUSTER_GROUP, APPS_GROUP, OWN_GROUP];
const POLICY_KIND = /^(?:(?:Configuration|Certificate|Operator)?Policy|Policy[A-Z]\w+|Placement\w*)$/;
const IDENTITY: readonly string[] = ['apiversion', 'kind', 'metadata'];
const FIELD = /\b(apiVersion|kind|metadata)["']?[^\S\n]*[:=][^\S\n]*["']?([\w./-]*)/gi;
/** Braces outside quotes, as in the template of a Helm chart. */
const BARE_ACTION = /^[^\n"'#]*\{\{/m;
/** Without one of Helm's words, such braces are more likely another tool's that have lost their quotes. */
const HELM_WORD = /\.(?:Values|Release|Chart|Capabilities|Files)\b|\{\{-? ?(?:include|template) /;

/** The lines that hold the outermost fields. Indentation says nothing in JSON, so there it is all of them. */
function outermostLines(document: string): string[] {
  const lines = document.split('\n').filter((line) => !/^\s*(?:#|\{\{|$)/.test(line));
  if (/^\s*\{/.test(lines[0] ?? '')) return lines;
  const depth = lines[0]?.search(/\S/) ?? 0;
  return lines.filter(
    (line) => line.search(/\S/) <= depth && /^\s*(?:- )?["']?(?:apiVersion|kind|metadata)\b/i.test(line),
  );
}

/**
 * Whether the author meant it for a Kubernetes manifest, so that failing to read it is an error. A chart's
 * template counts only if it is of a policy, or of an object that places one.
 */
export function resemblesManifest(text: string): boolean {
  // UTF-16 without a byte-order mark has a NUL beside each letter.
  const legible = text.replaceAll('\0', '');
  if (/^[ \t"']*policy-templates["']?:/m.test(legible)) return true;
  const isChartTemplate = BARE_ACTION.test(legible) && HELM_WORD.test(legible);
  return legible.split(/^---/m).some((document) => {
    const fields = outermostLines(document)
      .flatMap((line) => [...line.matchAll(FIELD)])
      .map(([, key = '', value = '']) => ({ key: key.toLowerCase(), value }));
    const isOurs = fields.some(({ key, value }) =>
      key === 'kind' ? POLICY_KIND.test(value) : GROUPS.some((group) => value.startsWith(`${group}/`)),
    );
    const present = IDENTITY.filter((wanted) => fields.some(({ key }) => key === wanted));
    return isOurs || (present.length > 1 && !isChartTemplate);
  });
}
