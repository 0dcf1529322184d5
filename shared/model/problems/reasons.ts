import * as z from 'zod/mini';

type Trait =
  /** It says nothing against the revision, which may well work when it is tried again. */
  | 'transient'
  /** A user has to do something about it, but it is no fault of the revision. */
  | 'blocking'
  /** Its message is kubedrop's own, and quotes nobody. */
  | 'ownWords'
  /** kubedrop tells of a healthy deployment's progress with it, in plain words. A controller may use it too. */
  | 'progress'
  /** The functions may not meet it where the CLI does: they fetch remote sources, and their machine is less busy. */
  | 'machineBound'
  /** No flag and no cluster can fix it. */
  | 'fatal';

/** Every reason that kubedrop itself gives. Scripts match these words, so none can change. */
export const REASONS = {
  // On a cluster
  ClusterUnreachable: ['transient'],
  CredentialsRefused: ['transient'],
  ServerError: ['transient'],
  KeepsChanging: ['transient'],
  Terminating: ['transient', 'ownWords'],
  DeadLetter: ['transient', 'ownWords'],
  MessageDamaged: ['transient', 'ownWords'],
  StateDamaged: ['transient', 'ownWords'],
  RenderMissing: ['transient'],
  SourceMissing: ['machineBound'],
  ConfirmationNeeded: ['blocking'],
  InstancesRemain: ['blocking'],
  InUse: ['blocking'],
  ManagedElsewhere: ['blocking'],
  RecoveryHold: ['blocking'],
  HandingOver: ['ownWords'],
  WaitingForReference: ['ownWords'],
  WaitingForRelease: ['ownWords'],
  WaitingForUpload: ['ownWords'],
  WaitingForSiblings: ['ownWords'],
  ClusterUnknown: [],
  Conflict: [],
  Contested: [],
  Edited: [],
  EmptyRender: [],
  FlagsLost: [],
  Forbidden: [],
  HookFailed: [],
  Immutable: [],
  Invalid: [],
  NamespaceChanged: [],
  NamespaceMissing: [],
  PruneHeld: [],
  ReleaseTaken: [],
  RequirementMissing: [],
  UnknownHook: [],
  UnknownKind: [],
  // While an object becomes ready
  NoAddress: ['progress'],
  NoStatus: ['progress'],
  NotAccepted: ['progress'],
  NotCreated: ['progress'],
  NotEstablished: ['progress'],
  NotObserved: ['progress'],
  NotReady: ['progress'],
  NoVerdict: ['progress'],
  Pending: ['progress'],
  Running: ['progress'],
  StatusUnchanged: ['progress'],
  Unavailable: ['progress'],
  Unbound: ['progress'],
  Updating: ['progress'],
  ClaimLost: [],
  Error: [],
  ExpressionTooCostly: [],
  Failed: [],
  FailedWhen: [],
  InvalidExpression: [],
  NoController: [],
  NotAttached: [],
  NotInstalled: [],
  Paused: [],
  PodFailed: [],
  Progressing: [],
  ReadyWhen: [],
  RolloutAborted: [],
  Suspended: [],
  Unhealthy: [],
  VolumeFailed: [],
  // In a bundle
  KustomizeFailed: ['fatal'],
  MissingDependency: ['fatal'],
  RenderLimit: ['machineBound'],
  RenderTimeout: ['machineBound'],
  BadDependency: [],
  BadKey: [],
  ChartNotFound: [],
  DecryptionFailed: [],
  DependencyCycle: [],
  DigestMismatch: [],
  DuplicateObject: [],
  HelmFailed: [],
  InsecureSource: [],
  InvalidArchive: [],
  InvalidBundle: [],
  InvalidChart: [],
  InvalidConfig: [],
  InvalidFlag: [],
  InvalidManifest: [],
  InvalidVariable: [],
  InvalidYaml: [],
  LimitExceeded: [],
  MissingFile: [],
  MissingReference: [],
  NotEcr: [],
  PluginRefused: [],
  PolicyRefused: [],
  PolicyUnreadable: [],
  RemoteRefused: [],
  SecretUnreadable: [],
  SignatureInvalid: [],
  SignatureMissing: [],
  SourceUnavailable: [],
  TooLarge: [],
  ToolMissing: [],
  UnknownFlag: [],
  VersionNotFound: [],
  // Warnings
  AmbiguousNumber: [],
  GeneratedValueKept: [],
  IgnoredAnnotation: [],
  StillManaged: [],
  KustomizeWarning: [],
  NoNetwork: [],
  NotAManifest: [],
  Placeholder: [],
  RepeatedKey: [],
  StateRebuilt: [],
  UnknownPrunePolicy: [],
  UnknownRelease: [],
  UnusedFlags: [],
  // In answer to a request or a command
  BadRequest: [],
  InvalidKubeconfig: [],
  InvalidName: [],
  InvalidSelector: [],
  NothingToApprove: [],
  ApproverRefused: [],
  Gated: [],
  NotPromotable: [],
  SandboxRunning: [],
  Superseded: [],
  Uninstalled: [],
  UnknownBundle: [],
  UnknownRevision: [],
  UnknownTarget: [],
  UnsupportedKubeconfig: [],
} satisfies Record<string, Trait[]>;

export type OwnReason = keyof typeof REASONS;

/**
 * Any word from a pod, an event or a controller, such as `CrashLoopBackOff`. To the compiler it is one placeholder and
 * not `string`, so that a misspelt reason can be neither given nor compared with.
 */
type ReportedReason = '<reported by the cluster>';

export type Reason = OwnReason | ReportedReason;

export const reportedReason = (word: string): Reason => word as ReportedReason;

export function hasTrait(reason: Reason, trait: Trait): boolean {
  const traits: Trait[] = Object.hasOwn(REASONS, reason) ? REASONS[reason as OwnReason] : [];
  return traits.includes(trait);
}

/** A later release may know more reasons, and the cluster may give any. */
export const reasonSchema = z.custom<Reason>((word) => typeof word === 'string');
