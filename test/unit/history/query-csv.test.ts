import { expect, test } from 'vitest';
import { csvReport } from '../../../src/history/query/csv.js';
import type { StoredEvent } from '../../../src/history/query/events.js';

const HEADER =
  'compliance_events_id,compliance_events_compliance,compliance_events_message,compliance_events_metadata,compliance_events_reported_by,compliance_events_timestamp,clusters_cluster_id,clusters_name,parent_policies_id,parent_policies_name,parent_policies_namespace,parent_policies_categories,parent_policies_controls,parent_policies_standards,policies_id,policies_api_group,policies_kind,policies_name,policies_namespace,policies_severity';

const EVENT: StoredEvent = {
  id: 9007199254740993n,
  compliance: 'Compliant',
  message: 'fine',
  metadata: null,
  reportedBy: null,
  timestamp: '2024-05-01T10:00:00.25Z',
  clusterId: '5d1c',
  cluster: 'east',
  parentId: 3,
  parentName: 'baseline',
  parentNamespace: 'policies',
  categories: ['CM', 'AC'],
  controls: [],
  standards: null,
  policyId: 7,
  apiGroup: 'v1',
  kind: 'Kind',
  policyName: 'app',
  policyNamespace: null,
  severity: 'low',
  spec: null,
};

async function report(batches: Iterable<StoredEvent[]>, includeSpec = false): Promise<string> {
  let text = '';
  for await (const piece of csvReport(batches, { includeSpec })) text += piece;
  return text;
}

test('a report without events still has its header', async () => {
  expect(await report([])).toBe(`${HEADER}\n`);
  expect(await report([], true)).toBe(`${HEADER},policies_spec\n`);
});

test('batches follow one header', async () => {
  const line =
    '9007199254740993,Compliant,fine,,,2024-05-01 10:00:00.25 +0000 +0000,5d1c,east,3,baseline,policies,"CM, AC",,,7,v1,Kind,app,,low\n';
  expect(await report([[EVENT], [EVENT]])).toBe(`${HEADER}\n${line}${line}`);
});

test.each([
  ['a "b"', '"a ""b"""'],
  ['a\nb', '"a\nb"'],
  ['a\rb', '"a\rb"'],
  [' a', '" a"'],
  ['a - b = c', 'a - b = c'],
  ...['=1+1', '+1', '-1', '@A1', '\tx', ' =1', '\uff1d1'].map((formula) => [formula, `'${formula}`]),
])('the message %j is the cell %j', async (message, cell) => {
  expect(await report([[{ ...EVENT, message }]])).toContain(`,Compliant,${cell},,,2024`);
});

test('JSON is indented, sorted, exact and free of markup', async () => {
  const spec = { b: [9007199254740993n, {}], 9: [], 10: '<&>' };
  const json =
    '{\n  "10": "\\u003c\\u0026\\u003e",\n  "9": [],\n  "b": [\n    9007199254740993,\n    {}\n  ]\n}';
  expect(await report([[{ ...EVENT, spec }]], true)).toContain(`,low,"${json.replaceAll('"', '""')}"\n`);
});

test('nothing is sent before a query that fails at once', async () => {
  const failing: AsyncIterable<StoredEvent[]> = {
    [Symbol.asyncIterator]: () => ({ next: () => Promise.reject(new Error('no database')) }),
  };
  await expect(csvReport(failing, { includeSpec: false })[Symbol.asyncIterator]().next()).rejects.toThrow(
    'no database',
  );
});
