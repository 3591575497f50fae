// The parts of a Pod that these tests can honour. The strict objects refuse any other source, volume or probe.
import { z } from 'zod';

const strings = z.array(z.string());
const stringMap = z.record(z.string(), z.string());
const fieldRef = z.object({ fieldPath: z.string() });
const keyRef = z.object({ name: z.string(), key: z.string(), optional: z.boolean().optional() });
const keys = {
  items: z.array(z.object({ key: z.string(), path: z.string() })).optional(),
  optional: z.boolean().optional(),
};
const namedKeys = z.object({ name: z.string(), ...keys });

const probe = z.object({
  httpGet: z.object({ path: z.string(), port: z.union([z.number(), z.string()]), scheme: z.literal('HTTP') }),
});

const variable = z.object({
  name: z.string(),
  value: z.string().default(''),
  valueFrom: z.strictObject({ fieldRef, secretKeyRef: keyRef, configMapKeyRef: keyRef }).partial().optional(),
});

const container = z.object({
  command: strings.optional(),
  args: strings.default([]),
  workingDir: z.never().optional(),
  envFrom: z.never().optional(),
  env: z.array(variable).default([]),
  ports: z.array(z.object({ name: z.string().optional(), containerPort: z.number() })).default([]),
  volumeMounts: z.array(
    z.strictObject({ name: z.string(), mountPath: z.string(), readOnly: z.boolean().default(false) }),
  ),
  startupProbe: probe.optional(),
  livenessProbe: probe.optional(),
  readinessProbe: probe.optional(),
});

const projection = z
  .strictObject({
    secret: namedKeys,
    configMap: namedKeys,
    downwardAPI: z.object({ items: z.array(z.object({ path: z.string(), fieldRef })) }),
    serviceAccountToken: z.strictObject({ path: z.string(), expirationSeconds: z.number() }),
  })
  .partial();

/** Every kind of volume is given as the projections that fill it. An `emptyDir` has none. */
const volume = z
  .strictObject({
    name: z.string(),
    emptyDir: z.object({}).optional(),
    secret: z.object({ secretName: z.string(), ...keys }).optional(),
    configMap: namedKeys.optional(),
    projected: z.object({ sources: z.array(projection) }).optional(),
  })
  .transform(({ name, secret, configMap, projected }) => {
    const sources: Projection[] = projected?.sources ?? [];
    if (secret) sources.push({ secret: { ...secret, name: secret.secretName } });
    if (configMap) sources.push({ configMap });
    return { name, sources };
  });

export const podSchema = z.object({
  metadata: z.object({
    name: z.string(),
    namespace: z.string(),
    uid: z.string(),
    labels: stringMap.default({}),
    annotations: stringMap.default({}),
  }),
  spec: z.object({
    serviceAccountName: z.string(),
    terminationGracePeriodSeconds: z.number(),
    initContainers: z.never().optional(),
    containers: z.tuple([container]),
    volumes: z.array(volume),
  }),
});

export type PodObject = z.infer<typeof podSchema>;
export type Projection = z.infer<typeof projection>;
