import { UserError } from '../../api/errors.js';
import { versionOf } from '../../api/object.js';
import { SECRETS } from '../../api/resources.js';
import { hasStatus, isNotFound } from '../../kube/errors.js';
import { byName } from '../../kube/paths.js';
import { Informer } from '../../runtime/cache/informer.js';
import { Controller, requeueAfter, type Outcome } from '../../runtime/controller.js';
import type { Identity } from '../../runtime/pki/certificates.js';
import { whenAborted } from '../../runtime/signals.js';
import { BundlePublisher } from './bundle-publisher.js';
import { ensureCredential, missingVerbs, type SecretSetting, type Stored } from './certificate-secret.js';
import type { Credential } from './credential.js';
import { CONFIGURATION_NAME, SECRET_NAME, WEBHOOK_CONFIGURATIONS } from './names.js';
import { switchTime } from './renewal.js';

/** The wall clock can jump, so no timer is trusted for long. */
const RECHECK_MS = 10 * 60_000;
const REPUBLISH_MS = 15_000;

/** The certificate that the operator makes for itself. Every replica runs one, leader or not. */
export class SelfMadeCertificate {
  readonly #setting: SecretSetting;
  readonly #publisher: BundlePublisher;
  #stored: Stored;
  #served: Credential;
  /** Since when the configuration has been seen to trust the stored certificate. */
  #trustedSince: number | undefined;

  private constructor(setting: SecretSetting, stored: Stored) {
    this.#setting = setting;
    this.#publisher = new BundlePublisher(setting.runtime, setting.client);
    this.#stored = stored;
    this.#served = stored.credential;
  }

  /** Resolves once there is a certificate, and its authority is published if it can be. */
  static async obtain(
    setting: SecretSetting,
    certDir: string,
    signal: AbortSignal,
  ): Promise<SelfMadeCertificate> {
    const { namespace } = setting;
    const refusal = (reason: string, remedy: string): UserError =>
      new UserError(
        `Cannot keep a webhook certificate in the Secret ${namespace}/${SECRET_NAME}: ${reason}. ${remedy}, put tls.crt and tls.key in ${certDir}, or pass --enable-webhooks=false.`,
      );
    const missing = await missingVerbs(setting, signal);
    if (missing.length > 0) throw refusal(`the operator may not ${missing.join(', ')} it`, 'Grant that');
    const stored = await ensureCredential(setting, signal).catch((error: unknown) => {
      if (isNotFound(error)) throw refusal('the namespace does not exist', 'Create it');
      throw hasStatus(error, 403, 422) ? refusal(error.message, 'Fix that') : error;
    });
    const certificate = new SelfMadeCertificate(setting, stored);
    await certificate.#publish(signal);
    return certificate;
  }

  get identity(): Identity {
    return this.#served.identity;
  }

  /** Renews, publishes and hands each new certificate to `use`. Resolves once the signal has stopped it. */
  async run(use: (identity: Identity) => void, signal: AbortSignal): Promise<void> {
    const { runtime, client, namespace } = this.#setting;
    const controller = new Controller(runtime, {
      name: 'webhook-certificate',
      concurrency: 1,
      maxBackoffMs: REPUBLISH_MS,
      reconcile: (_key, context) => this.#reconcile(use, context.signal),
    });
    const check = (): void => controller.queue.add(SECRET_NAME);
    const watches = [
      { resource: SECRETS, namespace, fieldSelector: byName(SECRET_NAME) },
      { resource: WEBHOOK_CONFIGURATIONS, fieldSelector: byName(CONFIGURATION_NAME) },
    ].map((selection) => {
      const informer = new Informer(runtime, {
        ...selection,
        client,
        metadataOnly: true,
        transform: versionOf,
      });
      informer.addRawEventHandler({ onEvent: check, onList: check });
      return informer.run(signal);
    });
    check();
    await whenAborted(signal);
    await Promise.all([controller.stop(), ...watches]);
  }

  async #reconcile(use: (identity: Identity) => void, signal: AbortSignal): Promise<Outcome> {
    const { clock } = this.#setting.runtime;
    try {
      const stored = await ensureCredential(this.#setting, signal);
      if (!isSame(stored.credential, this.#stored.credential)) this.#trustedSince = undefined;
      this.#stored = stored;
    } finally {
      // Trouble with the Secret must not keep what we already have from being trusted and served.
      await this.#publish(signal);
      if (clock.now() >= this.#switchAt()) this.#switch(use);
    }
    const limitMs = this.#trustedSince === undefined ? REPUBLISH_MS : RECHECK_MS;
    return requeueAfter(Math.min(Math.min(this.#stored.renewAt, this.#switchAt()) - clock.now(), limitMs));
  }

  async #publish(signal: AbortSignal): Promise<void> {
    // A Secret that was made afresh no longer names the authority that we serve from.
    const authorities = [this.#served.authority, ...this.#stored.credential.authorities];
    const publication = await this.#publisher.publish(authorities, signal);
    if (publication !== 'present') this.#trustedSince = undefined;
    if (publication !== 'failed') this.#trustedSince ??= this.#setting.runtime.clock.now();
  }

  #switchAt(): number {
    return isSame(this.#served, this.#stored.credential)
      ? Infinity
      : switchTime(this.#served, this.#trustedSince, this.#setting.wanted.lifetimeMs);
  }

  #switch(use: (identity: Identity) => void): void {
    const { credential } = this.#stored;
    use(credential.identity);
    this.#served = credential;
    this.#setting.runtime.log.info(
      { expires: credential.certificate.validTo },
      'Serving a renewed webhook certificate',
    );
  }
}

function isSame(left: Credential, right: Credential): boolean {
  return left.identity.cert === right.identity.cert;
}
