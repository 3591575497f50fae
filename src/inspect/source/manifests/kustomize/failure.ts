// Kustomize's errors quote patches, literals and whole objects, and a plug-in may print anything. No redaction
// could know the Secrets among that, so the cause is recognised and then told in our own words.

const PLUGIN_PATH =
  '~/.config/kustomize/plugin/policy.open-cluster-management.io/v1/policygenerator/PolicyGenerator';

/** The first that matches is told. Kustomize nests its errors, so the more particular ones come first. */
const CAUSES: readonly (readonly [pattern: RegExp, cause: string, namesFile?: true])[] = [
  [
    /external plugins disabled/,
    'it needs a plug-in, such as the PolicyGenerator: add --enable-alpha-plugins if you trust the repository',
  ],
  [/must specify --enable-helm/, 'it has a Helm chart: add --enable-helm if you trust the repository'],
  [/unable to run: 'helm|"helm": executable file not found/, 'Helm failed, or is not on the PATH'],
  [
    /unable to find plugin root|expected file with Go object code|unable to (?:find|load) plugin/,
    `a plug-in is not installed. For the PolicyGenerator, save its release from github.com/open-cluster-management-io/policy-generator-plugin as the executable ${PLUGIN_PATH}`,
  ],
  [
    /failure in plugin configured via|couldn't execute function/,
    'a plug-in, such as the PolicyGenerator, failed',
  ],
  [/cycle detected/, 'its bases include each other'],
  [/already registered id|exists; behavior must be merge or replace/, 'it has one object twice'],
  [/no matches for Id|failed to find unique target|no resource matches/, 'a patch has no target'],
  [/MalformedYAMLError|yaml: (?:line \d+|unmarshal errors)/, 'a file is not valid YAML', true],
  [
    /invalid Kustomization|unknown field|kustomization.yaml is empty/,
    'a kustomization is empty, or has an unknown or invalid field',
  ],
  [/missing (?:metadata\.name|kind|Resource metadata)/, 'an object has no kind or no name', true],
  [/invalid literal source|is not a valid key name/, 'a ConfigMap or Secret generator has an invalid entry'],
  [
    /operation does not apply|unable to parse SM or JSON patch|testing value/,
    'a patch is invalid, or does not apply',
  ],
  [/failed to run '[^']*git/, 'a remote base could not be fetched'],
  [/unable to find one of 'kustomization/, 'a folder that it names has no kustomization', true],
  [/no such file or directory/, 'a file or folder that it names does not exist', true],
  [/is not in or below/, 'it names a file outside its own folder'],
];

/** Only where kustomize itself puts the name of a file, and only a plain one. */
const FILE = /(?:accumulating resources from '|in File: |lstat )([\w./-]{1,300})(?=[':\s]|$)/g;

/** Why a build failed, with nothing of its message but the name of a file and a line number. */
export function causeOf(stderr: string): string | undefined {
  const [, cause, namesFile] = CAUSES.find(([pattern]) => pattern.test(stderr)) ?? [];
  if (cause === undefined || !namesFile) return cause;
  const file = [...stderr.matchAll(FILE)].at(-1)?.[1];
  const line = /yaml: line (\d+):/.exec(stderr)?.[1];
  return file === undefined ? cause : `${cause} (${file}${line ? `, line ${line}` : ''})`;
}
