const REQUESTS = /^apiserver_request_total\{(.*)\} (\S+)/gm;

/** By the API server's own metrics: its CPU time, and its requests by verb and resource. */
export async function readServerUsage(client) {
  const text = await client.text('/metrics');
  const requests = {};
  for (const [, labels, count] of text.matchAll(REQUESTS)) {
    const label = (name) => new RegExp(`\\b${name}="(.*?)"`).exec(labels)[1];
    const kind = `${label('verb')} ${[label('resource'), label('subresource')].filter(Boolean).join('/')}`;
    requests[kind] = (requests[kind] ?? 0) + Number(count);
  }
  return { cpuSeconds: Number(/^process_cpu_seconds_total (\S+)/m.exec(text)[1]), requests };
}

/** Times `act`, and adds what the API server did meanwhile, and this process's own CPU time. */
export async function timeOnServer({ hub: { client }, waiter }, name, act) {
  const before = await readServerUsage(client);
  const cpuBefore = process.cpuUsage();
  const seconds = await waiter.time(name, act);
  const { user, system } = process.cpuUsage(cpuBefore);
  const after = await readServerUsage(client);
  const requests = Object.entries(after.requests).map(([kind, count]) => [
    kind,
    count - (before.requests[kind] ?? 0),
  ]);
  return {
    seconds,
    clientCpuSeconds: (user + system) / 1e6,
    serverCpuSeconds: after.cpuSeconds - before.cpuSeconds,
    requests: Object.fromEntries(requests.filter(([, count]) => count > 0)),
  };
}
