// The dashboard's page imports this, so it has types only.

/**
 * One thing that a rollout waits for, or that can be done about it. It names no cluster and no policy. A `command` is
 * quoted for a shell.
 */
export type Step =
  /** Its spec or its status cannot be read. */
  | { readonly kind: 'invalid'; readonly command: string }
  /** The operator has yet to see the latest change. */
  | { readonly kind: 'unobserved' }
  | { readonly kind: 'no-policy' }
  /** The content for a rollback cannot be stored or read. */
  | { readonly kind: 'snapshot-error'; readonly command: string }
  /** Clusters have the change and no verdict. Without a wave, they are those that a rollback has restored. */
  | { readonly kind: 'reports'; readonly clusters: number; readonly wave?: string }
  /** Nothing has shown the change to be good, because all clusters of the wave have left. */
  | { readonly kind: 'wave-emptied'; readonly wave: string; readonly command: string }
  | { readonly kind: 'soak'; readonly until: string }
  | { readonly kind: 'window'; readonly clusters: number; readonly opensAt?: string }
  | { readonly kind: 'undo-halted'; readonly command: string }
  | { readonly kind: 'restored-violations' }
  | { readonly kind: 'rolled-back'; readonly command: string }
  | { readonly kind: 'template-errors' }
  | { readonly kind: 'violations' }
  | { readonly kind: 'undo-refused'; readonly command: string }
  | { readonly kind: 'undo'; readonly command: string }
  | { readonly kind: 'timed-out'; readonly command: string }
  | { readonly kind: 'paused'; readonly isRolledBack: boolean; readonly command: string }
  | { readonly kind: 'approval'; readonly wave: string; readonly command: string }
  | { readonly kind: 'removals'; readonly clusters: number; readonly command: string };
