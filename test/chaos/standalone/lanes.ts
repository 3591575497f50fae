import { NAMESPACES } from '../../../src/api/resources.js';
import { MEMBER_NAMESPACE } from '../../../src/api/well-known.js';
import { startHub } from '../../../src/sandbox/hub.js';
import { startMember } from '../../../src/sandbox/member.js';
import { API_SERVER_FLAGS, type Suite } from '../runner.js';
import { runStandaloneSeed } from './seed.js';

/** Each lane has a hub of its own, as a restore takes back all of it. The two members serve every lane. */
export const STANDALONE: Suite = {
  flags: ['--standalone'],
  async prepare(teardown) {
    const start = async () => {
      const options = { apiServerFlags: API_SERVER_FLAGS, controllers: ['garbagecollector', 'namespace'] };
      const member = teardown.own(await startMember(options));
      await member.client.create(NAMESPACES, { metadata: { name: MEMBER_NAMESPACE } });
      return member;
    };
    const [east, west] = [await start(), await start()];
    return async () => {
      const hub = teardown.own(await startHub({ apiServerFlags: API_SERVER_FLAGS }));
      return (seed, rounds, count) => runStandaloneSeed(seed, rounds, { hub, east, west }, count);
    };
  },
};
