import { messageOf } from '../../api/errors.js';
import { KEY_SECRET_NAME } from '../../api/well-known.js';
import type { SyncerContext } from './context.js';
import type { SyncerPass } from './pass.js';
import type { Replica } from './replica.js';
import { passTemplate } from './template-pass.js';

interface TemplateResults {
  /** The ids of the templates that are in force. */
  readonly inForce: Set<string>;
  readonly failures: unknown[];
}

/** After a rotation the replica can arrive ahead of its key, and that must not show as a violation. */
export async function catchUpOnKey(
  { templateStates, keys }: SyncerContext,
  { namespace, name, templates }: Replica,
  signal: AbortSignal,
): Promise<void> {
  const hasNewCiphertext = templates.some(
    (template) =>
      template.errorMessage === undefined &&
      template.isEncrypted &&
      templateStates.peek(name, template.name)?.template !== template,
  );
  if (hasNewCiphertext) await keys.refresh({ namespace, name: KEY_SECRET_NAME }, signal);
}

/** Takes each template in order, whichever fail. `onChange` gets the name of each whose state is now another. */
export async function passTemplates(
  pass: SyncerPass,
  onChange: (template: string) => void,
): Promise<TemplateResults> {
  const { inForce, failures }: TemplateResults = { inForce: new Set(), failures: [] };
  for (const template of pass.replica.templates) {
    const templateState = pass.templateStates.of(pass.replica.name, template.name);
    const summary = (): string =>
      JSON.stringify([
        templateState.template === template,
        templateState.basis,
        templateState.inconclusive,
        templateState.report?.compliance,
      ]);
    const before = summary();
    const isWithdrawn = await passTemplate(pass, template).catch((error: unknown) => {
      templateState.settle(template, undefined, []);
      templateState.failure = messageOf(error);
      failures.push(error);
      return false;
    });
    if (!isWithdrawn && template.errorMessage === undefined) inForce.add(template.id);
    if (summary() !== before) onChange(template.name);
  }
  return { inForce, failures };
}
