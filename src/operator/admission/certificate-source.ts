import { existsSync } from 'node:fs';
import { messageOf } from '../../api/errors.js';
import { sleep } from '../../runtime/clock.js';
import {
  CERTIFICATE_POLL_MS,
  certificateFilesIn,
  loadServingCertificate,
  type ServingCertificate,
} from '../../runtime/http/serving-certificate.js';
import type { Runtime } from '../../runtime/runtime.js';
import { withChildAbort } from '../../runtime/signals.js';
import type { SecretSetting } from './certificate-secret.js';
import { SelfMadeCertificate } from './self-made.js';

/** The mounted certificate if there is one, and otherwise a self-made one until there is. */
export async function openCertificateSource(
  setting: SecretSetting,
  certDir: string,
  startSignal: AbortSignal,
): Promise<ServingCertificate> {
  const { runtime } = setting;
  const mounted = await loadMounted(certDir, runtime);
  if (mounted) return mounted;
  const selfMade = await SelfMadeCertificate.obtain(setting, certDir, startSignal);
  return {
    initial: selfMade.identity,
    follow: async (use, signal) => {
      const late = await withChildAbort(signal, async (upkeep) => {
        const [found] = await Promise.all([
          whenMounted(certDir, runtime, signal).finally(() => upkeep.abort()),
          selfMade.run(use, upkeep.signal),
        ]);
        return found;
      });
      if (!late) return;
      use(late.initial);
      runtime.log.info({ folder: certDir }, 'Serving the mounted webhook certificate from now on');
      await late.follow(use, signal);
    },
  };
}

async function loadMounted(certDir: string, runtime: Runtime): Promise<ServingCertificate | undefined> {
  const files = certificateFilesIn(certDir);
  // Half a pair is a mistake to report, not a wish for a self-made certificate.
  if (!existsSync(files.certFile) && !existsSync(files.keyFile)) return undefined;
  return loadServingCertificate('the webhooks', files, runtime);
}

/** Resolves to `undefined` if the signal aborts first. */
async function whenMounted(
  certDir: string,
  runtime: Runtime,
  signal: AbortSignal,
): Promise<ServingCertificate | undefined> {
  let lastError: string | undefined;
  for (;;) {
    await sleep(runtime.clock, CERTIFICATE_POLL_MS, signal);
    if (signal.aborted) return undefined;
    try {
      const mounted = await loadMounted(certDir, runtime);
      if (mounted) return mounted;
    } catch (error) {
      const errorMessage = messageOf(error);
      if (errorMessage !== lastError)
        runtime.log.warn({ error: errorMessage }, 'Keeping the self-made webhook certificate');
      lastError = errorMessage;
    }
  }
}
