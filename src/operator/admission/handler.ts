import type { IncomingMessage, RequestListener } from 'node:http';
import { z } from 'zod';
import { messageOf } from '../../api/errors.js';
import { decodeObject } from '../../api/json-codec.js';
import { jsonObjectSchema, parseWith } from '../../api/object.js';
import { validatePolicy, validatePolicySet, type Write } from '../../api/validate.js';
import { routeWith, type HttpAnswer } from '../../runtime/http/routes.js';
import type { Logger } from '../../runtime/logger.js';
import { TimeSlicer } from '../../runtime/time-slicer.js';
import type { TemplateOptions } from '../../templates/environment.js';
import { WEBHOOKS } from './names.js';
import { templateWarnings } from './template-warnings.js';

/** Room for an object and its old version, each as large as the API server accepts. */
export const MAX_REVIEW_BYTES: number = 8 * 1024 * 1024;

const ENVELOPE = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview' } as const;

const uid = z.string().min(1);
const reviewSchema = z.object({
  apiVersion: z.literal(ENVELOPE.apiVersion),
  kind: z.literal(ENVELOPE.kind),
  request: z.discriminatedUnion('operation', [
    z.object({ uid, operation: z.literal('CREATE'), object: jsonObjectSchema }),
    z.object({ uid, operation: z.literal('UPDATE'), object: jsonObjectSchema, oldObject: jsonObjectSchema }),
    z.object({ uid, operation: z.enum(['DELETE', 'CONNECT']) }),
  ]),
});

interface AdmissionResult {
  readonly denial?: string;
  readonly warnings?: readonly string[];
}

type Validator = (write: Write) => AdmissionResult | Promise<AdmissionResult>;

/** Answers AdmissionReviews on the two webhook paths. */
export function admissionHandler(templates: TemplateOptions, log: Logger): RequestListener {
  const slicer = new TimeSlicer();
  const validate: Validator = async (write) => ({
    denial: validatePolicy(write),
    warnings: await templateWarnings(write, templates, slicer),
  });
  return routeWith(
    {
      [WEBHOOKS.policy.path]: (request) => answer(request, validate),
      [WEBHOOKS.policySet.path]: (request) =>
        answer(request, (write) => ({ denial: validatePolicySet(write) })),
    },
    log,
  );
}

async function answer(incoming: IncomingMessage, validate: Validator): Promise<HttpAnswer> {
  if (incoming.method !== 'POST')
    return { ...refusal(405, 'send an AdmissionReview with POST'), headers: { allow: 'POST' } };
  let request: z.infer<typeof reviewSchema>['request'];
  try {
    const body = await readBody(incoming);
    if (body === undefined) return refusal(413, `the body is larger than ${MAX_REVIEW_BYTES} bytes`);
    ({ request } = parseWith(reviewSchema, decodeObject(body), 'the AdmissionReview'));
  } catch (error) {
    return refusal(400, messageOf(error));
  }
  const { denial, warnings }: AdmissionResult = 'object' in request ? await validate(request) : {};
  const response = {
    uid: request.uid,
    allowed: denial === undefined,
    status: denial === undefined ? { code: 200 } : { code: 403, reason: 'Forbidden', message: denial },
    warnings: warnings?.length ? warnings : undefined,
  };
  const headers = { 'content-type': 'application/json' };
  return { status: 200, headers, body: JSON.stringify({ ...ENVELOPE, response }) };
}

/** `undefined` for a body over the limit. It is read to its end, since hanging up can lose the answer. */
function readBody(request: IncomingMessage): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= MAX_REVIEW_BYTES) chunks.push(chunk);
      else chunks.length = 0;
    });
    request.once('end', () =>
      resolve(size <= MAX_REVIEW_BYTES ? Buffer.concat(chunks).toString() : undefined),
    );
    request.once('error', reject);
  });
}

function refusal(status: number, reason: string): HttpAnswer {
  return { status, body: `${reason}\n` };
}
