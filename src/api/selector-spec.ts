import { z } from 'zod';
import { stringMapSchema } from './object.js';
import {
  checkRequirement,
  LabelSelectorError,
  type LabelRequirement,
  type LabelSelector,
  type SelectorOperator,
} from './label-selector.js';

/** A label selector as it is written in a spec. */
export const selectorSpecSchema = z.object({
  matchLabels: stringMapSchema.nullish(),
  matchExpressions: z
    .array(z.object({ key: z.string(), operator: z.string(), values: z.array(z.string()).nullish() }))
    .nullish(),
});

type SelectorSpec = Readonly<z.infer<typeof selectorSpecSchema>>;

const OPERATORS: ReadonlyMap<string, SelectorOperator> = new Map([
  ['In', 'in'],
  ['NotIn', 'notin'],
  ['Exists', 'exists'],
  ['DoesNotExist', 'absent'],
]);

/** Throws `LabelSelectorError` for one that Kubernetes would refuse. An empty one matches everything. */
export function selectorFrom({ matchLabels, matchExpressions }: SelectorSpec): LabelSelector {
  const equalities = Object.entries(matchLabels ?? {}).map(([key, value]): LabelRequirement => ({
    key,
    operator: 'in',
    values: [value],
  }));
  const expressions = (matchExpressions ?? []).map(({ key, operator: word, values }): LabelRequirement => {
    const operator = OPERATORS.get(word);
    if (!operator)
      throw new LabelSelectorError(`${JSON.stringify(word)} is not a valid label selector operator`);
    const takesValues = operator === 'in' || operator === 'notin';
    if (takesValues !== Boolean(values?.length))
      throw new LabelSelectorError(
        `the operator ${word} on ${key} ${takesValues ? 'needs' : 'takes no'} values`,
      );
    return { key, operator, values: values ?? [] };
  });
  return [...equalities, ...expressions].map(checkRequirement);
}
