import { UserError } from '../../api/errors.js';
import { LabelSelectorError, parseLabelSelector, type LabelSelector } from '../../api/label-selector.js';
import { OBJECT_NAME } from '../../inspect/source/manifests/names.js';
import type { WrapOptions } from '../../inspect/wrap/options.js';
import { plainText } from '../terminal.js';
import type { WrapFlags } from './flags.js';

const LONGEST_LABEL = 63;

function checkName(what: string, name: string, { dots }: { readonly dots: boolean }): void {
  if (name.length > LONGEST_LABEL)
    throw new UserError(`${what} can have ${LONGEST_LABEL} characters at most.`);
  if (OBJECT_NAME.test(name) && (dots || !name.includes('.'))) return;
  const marks = dots ? '"-" or "."' : '"-"';
  throw new UserError(`${what} must be lower-case letters and digits, with ${marks} between them.`);
}

function parseSelector(text: string): LabelSelector {
  // An unset shell variable must not select the whole fleet.
  if (text.trim() === '') throw new UserError('--selector is empty. For every cluster, use --all-clusters.');
  try {
    return parseLabelSelector(text);
  } catch (error) {
    if (!(error instanceof LabelSelectorError)) throw error;
    throw new UserError(`--selector is not valid: ${plainText(error.message)}`);
  }
}

/** Throws for flags from which no hub would accept the output. */
export function optionsOf(name: string, flags: WrapFlags): WrapOptions {
  checkName('The name', name, { dots: false });
  checkName('--namespace', flags.namespace, { dots: false });
  checkName('--cluster-set', flags.clusterSet, { dots: true });
  if (flags.targetNamespace !== undefined)
    checkName('--target-namespace', flags.targetNamespace, { dots: false });
  if (!flags.selector && !flags.allClusters)
    throw new UserError(
      'Choose clusters with --selector, such as --selector env=prod, or with --all-clusters.',
    );
  return { ...flags, name, selector: (flags.selector ?? []).flatMap(parseSelector) };
}
