import { progress } from '../history/report.js';
import { startFleet } from './fleet.js';
import * as report from './report.js';
import { driftSome, joinAll, measureIdle, settle, timeEdit, timeRepairs, untilVerdict } from './steps.js';
import { placeEverywhere } from './workload.js';
import { writesSince, writesSoFar } from './writes.js';

/** Prints each figure as soon as it is known. */
export async function measure(sizes, teardown) {
  progress('starting a hub and four member API servers');
  const fleet = await startFleet(sizes, teardown);
  const { hub, members, policies, operator } = fleet;
  report.heading(sizes);
  const empty = await operator.idle();
  await joinAll(fleet, members);
  await placeEverywhere(hub.client, policies);
  await untilVerdict(fleet, members, 'Compliant');
  await settle(fleet);
  report.idle(sizes, empty, await measureIdle(fleet, sizes.idleSeconds));
  report.repairs('drift to repair', await timeRepairs(fleet, members, sizes.drifts));
  if (!sizes.onlyIdle) {
    const editSeconds = await timeEdit(fleet, members, 'edited');
    await settle(fleet);
    const restartSeconds = await measureRestart(fleet);
    await measureHung(fleet, sizes, { editSeconds, restartSeconds });
  }
  report.stall(await operator.longestStall());
}

/** Resolves to the seconds from the old process's end until the new one has settled. */
async function measureRestart(fleet) {
  const { hub, servers, operator, waiter, statuses } = fleet;
  await operator.longestStall();
  await operator.stop();
  const [before, changesBefore] = [await writesSoFar([hub, ...servers]), statuses.changes];
  const seconds = await waiter.time('restarting', () => operator.start().then(() => settle(fleet)));
  const writes = await writesSince(before, [hub, ...servers]);
  report.restart({ seconds, writes, statusChanges: statuses.changes - changesBefore });
  return seconds;
}

async function measureHung(fleet, { drifts }, usual) {
  const { members, operator, waiter } = fleet;
  const [hung, others] = [true, false].map((value) => members.filter(({ canHang }) => canHang === value));
  const timeOthers = async (when, value) => {
    report.repairs(`drift to repair ${when}`, await timeRepairs(fleet, others, drifts));
    report.delay(`an edit's delivery ${when}`, await timeEdit(fleet, others, value), usual.editSeconds);
  };
  fleet.hang();
  await timeOthers(`as ${hung.length} members hang`, 'edited-while-hung');
  await untilVerdict(fleet, hung, 'Pending');
  await settle(fleet);

  await operator.longestStall();
  await operator.stop();
  const repairs = await driftSome(fleet, others, drifts);
  const seconds = await waiter.time('restarting with hung members', async () => {
    await operator.start();
    await waiter.untilEach(repairs, (isDone) => isDone());
  });
  const when = `after a restart with ${hung.length} hung members`;
  report.delay(`repair of what drifted meanwhile, ${when}`, seconds, usual.restartSeconds);
  await settle(fleet);
  await timeOthers(when, 'edited-after-restart');
}
