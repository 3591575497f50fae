import { randomUUID } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, join } from 'node:path';
import { CONFIG_MAPS, SECRETS } from '../../../src/api/resources.js';
import type { Hub } from '../../../src/sandbox/hub.js';
import type { PodObject, Projection } from './pod-spec.js';
import { dataOf, fieldOf } from './pod-values.js';

type Files = [path: string, content: string][];

/** Replaces all files at once, as a kubelet does: each is a link through `..data`, which is swapped. */
function swapFiles(folder: string, files: Files): void {
  const data = join(folder, '..data');
  const old = existsSync(data) ? realpathSync(data) : undefined;
  const next = mkdtempSync(join(folder, '..version-'));
  for (const [path, content] of files) writeFileSync(join(next, path), content);
  symlinkSync(basename(next), `${data}_tmp`);
  renameSync(`${data}_tmp`, data);
  for (const [path] of files)
    if (!existsSync(join(folder, path))) symlinkSync(join('..data', path), join(folder, path));
  if (old) rmSync(old, { recursive: true });
}

/** A pod's volumes, as folders on this machine. */
export class Volumes {
  /** A token is bound to a Secret and not to the Pod, so that deleting the Secret stands in for its expiry. */
  #issued: { readonly anchor: string; readonly token: string }[] = [];
  readonly #cluster: Hub;
  readonly #pod: PodObject;
  readonly #parent: string;

  constructor(cluster: Hub, pod: PodObject, parent: string) {
    this.#cluster = cluster;
    this.#pod = pod;
    this.#parent = parent;
  }

  folderOf(volume: string): string {
    return join(this.#parent, volume);
  }

  /** Writes every volume afresh, with new tokens. Revokes the earlier tokens, and resolves to them. */
  async refresh(): Promise<string[]> {
    const earlier = this.#issued;
    this.#issued = [];
    for (const { name, sources } of this.#pod.spec.volumes) {
      mkdirSync(this.folderOf(name), { recursive: true });
      if (sources.length === 0) continue;
      const files = await Promise.all(sources.map((source) => this.#filesOf(source)));
      swapFiles(this.folderOf(name), files.flat());
    }
    const { namespace } = this.#pod.metadata;
    for (const { anchor } of earlier) await this.#cluster.client.delete(SECRETS, { namespace, name: anchor });
    return earlier.map(({ token }) => token);
  }

  async #filesOf({ secret, configMap, downwardAPI, serviceAccountToken }: Projection): Promise<Files> {
    if (serviceAccountToken)
      return [[serviceAccountToken.path, await this.#newToken(serviceAccountToken.expirationSeconds)]];
    const source = secret ?? configMap;
    if (!source)
      return (downwardAPI?.items ?? []).map(({ path, fieldRef }) => [
        path,
        fieldOf(this.#pod, fieldRef.fieldPath),
      ]);
    const data = await dataOf(this.#cluster, this.#pod, secret ? SECRETS : CONFIG_MAPS, source);
    return source.items?.map(({ key, path }) => [path, data[key] ?? '']) ?? Object.entries(data);
  }

  async #newToken(seconds: number): Promise<string> {
    const { metadata, spec } = this.#pod;
    const anchor = `token-${randomUUID()}`;
    await this.#cluster.client.create(SECRETS, { metadata: { namespace: metadata.namespace, name: anchor } });
    const printed = await this.#cluster.kubectl([
      'create',
      'token',
      spec.serviceAccountName,
      `--namespace=${metadata.namespace}`,
      `--duration=${seconds}s`,
      '--bound-object-kind=Secret',
      `--bound-object-name=${anchor}`,
    ]);
    const token = printed.trim();
    this.#issued.push({ anchor, token });
    return token;
  }
}
