import { createHash } from 'node:crypto';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { extract } from 'tar';
import { parse } from 'yaml';
import { z } from 'zod';
import { download, type DownloadOptions } from './download.js';

/** controller-tools' list of its release archives, with the SHA-512 of each. */
export const ENVTEST_INDEX_URL =
  'https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml';

interface EnvtestInstallation extends DownloadOptions {
  readonly indexUrl: string;
  /** Such as `1.34`. Its newest patch release is taken. */
  readonly minorVersion: string;
  readonly prefix: string;
}

const Archive = z.object({ hash: z.string(), selfLink: z.string() });
const Index = z.object({ releases: z.record(z.string(), z.record(z.string(), Archive)) });

/** Puts the programs of an envtest release in `<prefix>/bin`. Nothing is written before it is verified. */
export async function installEnvtest(installation: EnvtestInstallation): Promise<void> {
  const { hash, selfLink } = await chooseArchive(installation);
  const content = await download(selfLink, installation);
  const actual = createHash('sha512').update(content).digest('hex');
  if (actual !== hash) {
    throw new Error(`wrong checksum for ${selfLink}: expected SHA-512 ${hash}, but got ${actual}`);
  }

  const bin = join(installation.prefix, 'bin');
  const file = join(installation.prefix, 'envtest.tar.gz');
  await mkdir(bin, { recursive: true });
  await writeFile(file, content);
  // The programs are in `controller-tools/envtest/`.
  await extract({ file, cwd: bin, strip: 2, strict: true, preserveOwner: false });
  await rm(file);
}

async function chooseArchive(installation: EnvtestInstallation): Promise<z.infer<typeof Archive>> {
  const { indexUrl, minorVersion } = installation;
  const index = Index.safeParse(parse((await download(indexUrl, installation)).toString()));
  if (!index.success) throw new Error(`${indexUrl} is not an index of envtest releases`);

  const platform = `${process.platform}-${process.arch === 'x64' ? 'amd64' : process.arch}`;
  const newest = Object.entries(index.data.releases)
    .filter(([version]) => /^v(\d+\.\d+)\.\d+$/.exec(version)?.[1] === minorVersion)
    .sort(([left], [right]) => left.localeCompare(right, 'en', { numeric: true }))
    .flatMap(([version, archives]) => archives[`envtest-${version}-${platform}.tar.gz`] ?? [])
    .at(-1);
  if (!newest) throw new Error(`${indexUrl} lists no ${minorVersion} release for ${platform}`);
  return newest;
}
