// Hands this machine's npm settings to the build as secrets, which the Dockerfile mounts for one step.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

/** Where the Dockerfile mounts the secret `npm-ca`. */
const MOUNTED_CA = '/run/secrets/npm-ca';

function npmSetting(name) {
  const value = execFileSync('npm', ['config', 'get', name], { encoding: 'utf8' }).trim();
  return ['null', 'undefined'].includes(value) ? undefined : value;
}

/** npm expands `${NAME}` from its environment, which the build does not inherit. */
const expanded = (text) => text.replace(/\$\{(\w+)\??\}/g, (whole, name) => process.env[name] ?? whole);

/** Writes the secrets into a private scratch folder, and returns the flags that name them. */
export function npmSecretFlags(folder) {
  const files = ['globalconfig', 'userconfig'].map(npmSetting).filter((path) => path && existsSync(path));
  const ca = npmSetting('cafile') ?? process.env.NODE_EXTRA_CA_CERTS;
  // A later line wins. The registry is repeated because it may have come from the environment.
  const npmrc = [
    ...files.map((path) => expanded(readFileSync(path, 'utf8'))),
    `registry=${npmSetting('registry')}`,
    ...(ca ? [`cafile=${MOUNTED_CA}`] : []),
  ];
  return [
    `--secret=id=npmrc,src=${folder.write('npmrc', `${npmrc.join('\n')}\n`)}`,
    ...(ca ? [`--secret=id=npm-ca,src=${folder.write('npm-ca', readFileSync(ca, 'utf8'))}`] : []),
  ];
}
