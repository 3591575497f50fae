import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { REFUSED } from '../refusals.js';
import { Slots } from '../slots.js';
import type { RouteParts } from '../viewers.js';
import { cameOverHttps, isCrossOrigin, type Sessions } from './sessions.js';

/** Anything but one visible word could make an anonymous request of it. */
const signInSchema = z.object({
  token: z
    .string()
    .trim()
    .regex(/^[!-~]+$/),
});

const isSecure = (request: FastifyRequest): boolean =>
  request.protocol === 'https' || cameOverHttps(request.headers);

export function addSessionRoutes(app: FastifyInstance, { reviewer }: RouteParts, sessions: Sessions): void {
  const signIns = new Slots({ all: 16, each: 16 });

  app.addHook('onRequest', ({ method, headers }, _, done) =>
    done(method !== 'GET' && isCrossOrigin(headers) ? REFUSED.crossOrigin : undefined),
  );

  app.post('/api/session', async (request, reply) => {
    const token = signInSchema.safeParse(request.body).data?.token;
    if (token === undefined) throw REFUSED.noToken;
    const cookie = await sessions.seal(token, isSecure(request));
    await signIns.hold(token, () => reviewer.userOf(token));
    return reply.code(204).header('set-cookie', cookie).send();
  });

  app.delete('/api/session', (request, reply) =>
    reply
      .code(204)
      .header('set-cookie', sessions.clear(isSecure(request)))
      .send(),
  );
}
