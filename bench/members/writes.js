const WRITE = /^apiserver_request_total\{.*verb="(POST|PUT|PATCH|APPLY|DELETE|DELETECOLLECTION)"/;
/** A server renews a Lease of its own. The operator creates and patches Leases, and holds none for leadership. */
const SERVERS_OWN = /^PUT leases$|^\w+ (endpoints|endpointslices)$/;

/** The writes that the servers have been asked for so far, by verb and resource, as in `PATCH policies/status`. */
export async function writesSoFar(servers) {
  const counts = new Map();
  for (const { client } of servers) {
    for (const line of (await client.text('/metrics')).split('\n').filter((line) => WRITE.test(line))) {
      const label = (name) => new RegExp(`[{,]${name}="([^"]*)"`).exec(line)[1];
      const kind = `${label('verb')} ${[label('resource'), label('subresource')].filter(Boolean).join('/')}`;
      if (!SERVERS_OWN.test(kind)) counts.set(kind, (counts.get(kind) ?? 0) + Number(line.split(' ').at(-1)));
    }
  }
  if (counts.size === 0) throw new Error("The servers' metrics count no writes, not even the benchmark's.");
  return counts;
}

export async function writesSince(before, servers) {
  const added = [...(await writesSoFar(servers))].map(([kind, n]) => [kind, n - (before.get(kind) ?? 0)]);
  return new Map(added.filter(([, n]) => n > 0));
}
