import { ANSIBLE_JOBS, POLICY_AUTOMATIONS } from '../../src/api/automation.js';
import type { JsonObject } from '../../src/api/json.js';
import { groupOf, qualifiedName, type Resource } from '../../src/api/resources.js';
import { CRDS, manifest, type Manifest, type Meta } from './objects.js';

/** A CRD that serves the resource and takes any content. */
export function openCrd(resource: Resource): Manifest {
  const { apiVersion, kind, plural, namespaced } = resource;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return manifest(CRDS, qualifiedName(resource), {
    spec: {
      group: groupOf(resource),
      scope: namespaced ? 'Namespaced' : 'Cluster',
      names: { kind, plural },
      versions: [{ name: apiVersion.split('/')[1], served: true, storage: true, schema }],
    },
  });
}

/** Lets a hub store AnsibleJobs. Nothing runs them. */
export const ANSIBLE_JOB_CRD: Manifest = openCrd(ANSIBLE_JOBS);

export const AUTOMATION_DEF: JsonObject = { name: 'open-ticket', secret: 'tower' };

export const automation = (
  name: string,
  policyRef: string,
  mode: string,
  spec: JsonObject = {},
  meta?: Meta,
): Manifest =>
  manifest(
    POLICY_AUTOMATIONS,
    name,
    { spec: { policyRef, mode, automationDef: AUTOMATION_DEF, ...spec } },
    meta,
  );
