import { z } from 'zod';
import { decodeObject } from '../../api/json-codec.js';
import type { JsonObject } from '../../api/json.js';
import { COLUMNS, FIELDS } from '../query/fields.js';
import { EVENTS_PATH, REPORT_PATH } from './paths.js';
import { COMPLIANCE_STATES, postedEventSchema } from './posted-event.js';
import { MAX_BODY_BYTES } from './read-body.js';
import { REFUSALS } from './refusal.js';

const text = z.string();
const list = z.array(text).nullable();
const object = z.record(text, z.unknown());
const integer = z.number().meta({ type: 'integer' });

/** The event in an answer. */
export const eventSchema = z.strictObject({
  id: integer,
  cluster: z.strictObject({ name: text, cluster_id: text }),
  event: z.strictObject({
    compliance: z.enum(COMPLIANCE_STATES),
    message: text,
    timestamp: text.meta({ format: 'date-time' }),
    metadata: object.nullable(),
    reported_by: text.nullable(),
  }),
  parent_policy: z
    .strictObject({
      id: integer,
      name: text,
      namespace: text,
      categories: list,
      controls: list,
      standards: list,
    })
    .nullable(),
  policy: z.strictObject({
    id: integer,
    kind: text,
    apiGroup: text,
    name: text,
    namespace: text.nullable(),
    spec: object.optional(),
    severity: text.nullable(),
  }),
});

export const eventListSchema = z.strictObject({
  data: z.array(eventSchema),
  metadata: z.strictObject({ page: integer, pages: integer, per_page: integer, total: integer }),
});

const STRING = { type: 'string' };
const TIME = { type: 'string', format: 'date-time' };

function parameter(name: string, description: string, schema: JsonObject = STRING): JsonObject {
  return { name, in: 'query', description, schema };
}

function queryParameters(perPage: string): JsonObject[] {
  return [
    ...FIELDS.map((field) => ({
      ...parameter(
        field,
        `${COLUMNS[field].type === 'list' ? 'Contains' : 'Equals'} any of these comma-separated values. \\, is a literal comma. With no value, the field is unset.`,
      ),
      allowEmptyValue: true,
    })),
    parameter('event.message_includes', 'A case-sensitive substring of the message.'),
    parameter('event.message_like', 'A SQL LIKE pattern for the whole message.'),
    parameter('event.timestamp_after', 'Exclusive.', TIME),
    parameter('event.timestamp_before', 'Exclusive.', TIME),
    {
      ...parameter('sort', 'Ties go by ascending id.', {
        type: 'array',
        items: { enum: FIELDS },
        default: ['event.timestamp'],
      }),
      explode: false,
    },
    parameter('direction', 'Applies to every sort field.', { enum: ['asc', 'desc'], default: 'desc' }),
    parameter('page', 'Counted from 1.', { type: 'integer', minimum: 1, default: 1 }),
    parameter('per_page', perPage, { type: 'integer', minimum: 1, maximum: 100 }),
    { ...parameter('include_spec', 'A flag that adds the spec.', { const: '' }), allowEmptyValue: true },
  ];
}

function json(description: string, schema: string): JsonObject {
  return {
    description,
    content: { 'application/json': { schema: { $ref: `#/components/schemas/${schema}` } } },
  };
}

function errors(descriptions: Readonly<Record<number, string>>): JsonObject {
  const all = {
    400: 'The request is invalid, and the message says how.',
    401: 'There is no token, or the hub rejects it.',
    403: 'The caller lacks the permission for a cluster.',
    500: 'The database or the hub is not answering. Try again.',
    ...descriptions,
  };
  return Object.fromEntries(Object.entries(all).map(([status, why]) => [status, json(why, 'Error')]));
}

function jsonSchemaOf(schema: z.ZodType): JsonObject {
  return decodeObject(JSON.stringify(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' })));
}

export function openApiDocument(): JsonObject {
  return {
    openapi: '3.1.0',
    info: { title: 'Compliance history', version: 'v1' },
    security: [{ hubToken: [] }],
    paths: {
      [EVENTS_PATH]: {
        get: {
          operationId: 'listEvents',
          summary: 'List the events of the clusters whose ManagedCluster the caller may get',
          parameters: queryParameters('20 by default.'),
          responses: { 200: json('One page.', 'EventList'), ...errors({}) },
        },
        post: {
          operationId: 'recordEvent',
          summary: "Record an event, with the right to patch policies/status in the cluster's namespace",
          requestBody: { required: true, ...json(`At most ${MAX_BODY_BYTES} bytes.`, 'NewEvent') },
          responses: {
            201: json('The request with the ids that it was given, and without its spec.', 'Event'),
            ...errors({
              408: REFUSALS.tooSlow.message,
              409: REFUSALS.duplicate.message,
              413: REFUSALS.tooLarge.message,
            }),
          },
        },
      },
      [`${EVENTS_PATH}/{id}`]: {
        get: {
          operationId: 'getEvent',
          summary: 'Get one event, with its spec',
          parameters: [{ name: 'id', in: 'path', required: true, schema: { type: 'integer', minimum: 0 } }],
          responses: { 200: json('The event.', 'Event'), ...errors({ 404: REFUSALS.noSuchEvent.message }) },
        },
      },
      [REPORT_PATH]: {
        get: {
          operationId: 'reportEvents',
          summary: 'Download events as CSV',
          parameters: queryParameters('Without it the report has every matching event.'),
          responses: {
            200: {
              description: 'A header line, then the events.',
              content: { 'text/csv': { schema: STRING } },
            },
            ...errors({ 429: REFUSALS.tooManyReports.message }),
          },
        },
      },
    },
    components: {
      securitySchemes: { hubToken: { type: 'http', scheme: 'bearer' } },
      schemas: {
        NewEvent: jsonSchemaOf(postedEventSchema),
        Event: jsonSchemaOf(eventSchema),
        EventList: jsonSchemaOf(eventListSchema),
        Error: jsonSchemaOf(z.strictObject({ message: text })),
      },
    },
  };
}
