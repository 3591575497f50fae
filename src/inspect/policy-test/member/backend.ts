import type { Member, MemberReader } from '../../../standalone/providers/provider.js';
import type { Manifest } from '../../source/manifests/manifest.js';

/** What a member must do for a test. Nothing is cached and nothing is followed. */
export type MemberStore = MemberReader &
  Pick<Member, 'resourceOf' | 'managedFieldsOf' | 'create' | 'update' | 'delete'>;

/** Where the members of test cases come from. */
export interface MemberBackend {
  /** Whether an API server fills in defaults and validates. */
  readonly isServer: boolean;
  /**
   * Lends a member that has these objects, and nothing of an earlier call. Calls must not overlap. It rejects with a
   * `ManifestError` for an object that the member refuses.
   */
  withMember<T>(objects: readonly Manifest[], use: (store: MemberStore) => Promise<T>): Promise<T>;
}
