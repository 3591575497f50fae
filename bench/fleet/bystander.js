import { PLACEMENT_BINDINGS, POLICIES } from '../../dist/api/resources.js';
import { place } from './placement.js';
import { bindingOf, DATA_BY_KIND, ROOT_NAMESPACE, rootPolicy } from './workload.js';

const REF = { namespace: ROOT_NAMESPACE, name: 'bystander' };

/** Binds a policy outside the workload to one cluster. Resolves to a function that times an edit of it. */
export async function addBystander({ hub: { client }, workload, watch }) {
  const [cluster] = workload.clusters;
  const replicas = [{ namespace: cluster, name: `${REF.namespace}.${REF.name}` }];
  const root = rootPolicy(0, DATA_BY_KIND.plain, REF.name);
  await place(client, REF, [cluster]);
  await client.create(POLICIES, root);
  await watch.written(replicas, () => client.create(PLACEMENT_BINDINGS, bindingOf([root], REF, REF)));

  let { remediationAction } = root.spec;
  return async () => {
    remediationAction = remediationAction === 'inform' ? 'enforce' : 'inform';
    const start = performance.now();
    await watch.written(replicas, () => client.patch(POLICIES, REF, { spec: { remediationAction } }));
    return (performance.now() - start) / 1000;
  };
}
