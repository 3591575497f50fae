import { progress } from '../history/report.js';
import { addBystander } from './bystander.js';
import { countIdleWrites } from './idle-writes.js';
import { MeasuredOperator } from './operator.js';
import { phasesOf } from './phases.js';
import { timeOnServer } from './server-usage.js';

/** A phase's seconds end when its effect is visible. Its CPU time runs on until the operator is idle. */
export async function measureOperator(fleet, phaseIds) {
  const { hub } = fleet;
  const [operator] = await startOperators(fleet, [[]]);
  const editBystander = await addBystander(fleet);
  const idle = await operator.idle();

  const phases = [];
  let idleWrites;
  let stall = { ...(await operator.longestStall()), during: 'start-up' };
  let before = idle;
  for (const phase of phasesOf(fleet, operator)) {
    const { id, name, verify } = phase;
    if (!phaseIds.includes(id)) continue;
    const times = await timePhase(phase, fleet, editBystander);
    const after = await operator.idle();
    await verify?.();
    phases.push({ id, name, ...times, ...after, cpuSeconds: after.cpuSeconds - before.cpuSeconds });
    const longest = await operator.longestStall();
    if (longest.ms > stall.ms) stall = { ...longest, during: name };
    before = after;
    // Counted as late as the replicas still exist.
    if (id === phaseIds.findLast((other) => other !== 'unbind')) {
      progress('counting writes to the idle hub');
      idleWrites = await countIdleWrites(hub);
      before = await operator.idle();
    }
  }
  return { idle, phases, idleWrites, stall };
}

/** The fan-out alone, with what each shard used for it. */
export async function measureShards(fleet, count) {
  const flags = Array.from({ length: count }, (_, index) => ['--shards', `${count}`, '--shard', `${index}`]);
  const operators = await startOperators(fleet, flags);
  const allIdle = () => Promise.all(operators.map((operator) => operator.idle()));
  const { name, act, verify } = phasesOf(fleet).find(({ id }) => id === 'fanOut');

  const before = await allIdle();
  const seconds = await fleet.waiter.time(name, () => act(() => undefined));
  const after = await allIdle();
  await verify();
  const shards = after.map(({ cpuSeconds, megabytes }, index) => ({
    cpuSeconds: cpuSeconds - before[index].cpuSeconds,
    megabytes,
    idleMegabytes: before[index].residentMegabytes,
  }));
  return { seconds, shards };
}

async function startOperators({ hub, waiter, teardown }, flagsOfEach) {
  progress('starting the operator');
  const operators = flagsOfEach.map((flags) =>
    teardown.own(new MeasuredOperator(hub, flags, (error) => waiter.fail(error))),
  );
  for (const operator of operators) await operator.start();
  return operators;
}

/** The bystander's edit runs beside the phase, whose time does not wait for it. */
async function timePhase({ name, act }, fleet, editBystander) {
  let edit;
  const disturb = () => {
    edit = editBystander();
    edit.catch((error) => fleet.waiter.fail(error));
  };
  const times = await timeOnServer(fleet, name, () => act(disturb));
  progress(`${name}: took ${times.seconds.toFixed(2)} s, waiting until the operator is idle`);
  return { ...times, bystanderSeconds: await edit };
}
