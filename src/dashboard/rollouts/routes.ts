import type { FastifyInstance } from 'fastify';
import type { RouteParts } from '../viewers.js';
import { listRollouts } from './list.js';
import { reviewRights } from './rights.js';

export function addRolloutRoutes(app: FastifyInstance, { setting, reviewer, viewers }: RouteParts): void {
  const { cache } = setting.hub;
  app.get('/api/rollouts', (request) =>
    viewers.serve('request', request, async (session) => {
      const access = await viewers.accessOf(session);
      const rollouts = [...cache.rollouts.store.values()];
      const rights = await reviewRights(reviewer, session.token, access, rollouts);
      return listRollouts(rollouts, rights, (policy) => cache.root(policy)?.generation);
    }),
  );
}
