import { once } from 'node:events';
import { createServer } from 'node:https';
import forge from 'node-forge';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { CONFIG_MAPS } from '../../../src/api/resources.js';
import { KubeClient } from '../../../src/kube/client.js';
import { connectionFromContext } from '../../../src/kube/connection-from-context.js';
import { createAuthority, issueCertificate, type Identity } from '../../../src/runtime/pki/certificates.js';
import { ScratchFolder } from '../../../src/sandbox/scratch-folder.js';

const validity = { now: Date.now(), validForMs: 3_600_000 };
const authority = (commonName: string) => createAuthority({ commonName, ...validity });

/** The same authority, now signed by another. */
function signedBy(parent: Identity, child: Identity): Identity {
  const certificate = forge.pki.certificateFromPem(child.cert);
  certificate.setIssuer(forge.pki.certificateFromPem(parent.cert).subject.attributes);
  certificate.setExtensions([{ name: 'basicConstraints', cA: true }, { name: 'subjectKeyIdentifier' }]);
  certificate.tbsCertificate = null;
  certificate.sign(forge.pki.privateKeyFromPem(parent.key), forge.md.sha256.create());
  return { ...child, cert: forge.pki.certificateToPem(certificate) };
}

let [root, intermediate, sibling, serving]: Identity[] = [];
beforeAll(async () => {
  root = await authority('root');
  [intermediate, sibling] = [
    signedBy(root, await authority('intermediate')),
    signedBy(root, await authority('sibling')),
  ];
  serving = await issueCertificate(intermediate, {
    commonName: 'hub',
    usages: ['server'],
    hosts: ['127.0.0.1'],
    ...validity,
  });
});

/** Gives a function that asks a server, which has the intermediate's certificate, for the client's name. */
async function connect(ca: string, user = {}, now?: () => number) {
  const server = createServer(
    { ...serving, ca: intermediate.cert, requestCert: true, rejectUnauthorized: false },
    (request, response) =>
      response.end(JSON.stringify({ caller: request.socket.getPeerCertificate().subject?.CN ?? 'nobody' })),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const cluster = {
    server: `https://127.0.0.1:${server.address().port}`,
    'certificate-authority-data': btoa(ca),
  };
  const client = new KubeClient(await connectionFromContext({ cluster, user }, now));
  onTestFinished(async () => {
    await client.close();
    server.close();
  });
  return async () => (await client.get(CONFIG_MAPS, { namespace: 'a', name: 'b' })).caller;
}

test('a bundle that holds only the intermediate authority is enough, and its sibling is not', async () => {
  expect(await (await connect(intermediate.cert))()).toBe('nobody');
  await expect((await connect(sibling.cert))()).rejects.toThrow('certificate');
});

test('a client certificate that is renewed on disk is used within a minute', async () => {
  const folder = new ScratchFolder();
  onTestFinished(() => folder.remove());
  const renew = async (commonName: string) => {
    const { cert, key } = await issueCertificate(intermediate, {
      commonName,
      usages: ['client'],
      ...validity,
    });
    return {
      'client-certificate': folder.write('tls.crt', cert),
      'client-key': folder.write('tls.key', key),
    };
  };
  let now = 0;
  const caller = await connect(intermediate.cert, await renew('first'), () => now);
  expect(await caller()).toBe('first');
  await renew('second');
  now += 60_000;
  expect(await caller()).toBe('second');
});
