/** Behaviour of Compute Engine that no source confirms. A controller should work with either answer. */
export interface Switches {
  /** Otherwise the named VMs run on top of `targetSize` until the size is next set. */
  createInstancesRaisesTargetSize: boolean;
  /** `createInstances` is refused under a proactive update policy. */
  createInstancesNeedsOpportunistic: boolean;
  /** A repeated `requestId` returns the first operation even if that failed. Otherwise it is tried again. */
  requestIdReplaysFailure: boolean;
  /** An operation on a busy resource is accepted. Otherwise it is refused with `resourceNotReady`. */
  overlappingOperationsQueue: boolean;
  /** Accepted operations on one resource run one after another. Otherwise side by side. */
  operationsTakeTurns: boolean;
  /** A change can be read while its operation still runs. Otherwise it shows when the operation is done. */
  changesShowBeforeDone: boolean;
  /** Finished operations and their request ids are kept for one hour. Otherwise for 14 days. */
  operationsExpireEarly: boolean;
  autoscalerResizeChangesFingerprint: boolean;
  /** PUT on an autoscaler drops the schedules it leaves out. */
  autoscalerUpdateDropsSchedules: boolean;
  /** Switching to `OPPORTUNISTIC` halts an update. Otherwise it runs on until `versions` changes. */
  opportunisticPausesUpdater: boolean;
  /** A zonal group accepts a resize under an active autoscaler, which then overrides it. Otherwise 412. */
  zonalResizeUnderAutoscalerAccepted: boolean;
  /** Percentages are refused in groups of fewer than ten VMs. */
  percentNeedsTenVms: boolean;
  /** So is a patch that leaves one in place, in a group that has shrunk. Otherwise only a new one is. */
  patchRechecksPercentages: boolean;
  /** A version's percentage rounds up. Otherwise down. */
  versionPercentRoundsUp: boolean;
  /** A repair uses the group's current template. Otherwise the VM's own, unless `forceUpdateOnRepair` is set. */
  repairUsesGroupTemplate: boolean;
  /** `recreateInstances` uses the group's current template. Otherwise the VM's own intended version. */
  recreateUsesGroupTemplate: boolean;
  /** `applyUpdatesToInstances` keeps a replaced VM's name. Otherwise a stateless group follows `replacementMethod`. */
  applyUpdatesKeepsNames: boolean;
  idSurvivesRecreation: boolean;
  /** A restart or refresh onto another template rewrites `instance-template`. Otherwise it keeps naming the first. */
  updateRewritesTemplateMetadata: boolean;
}

export const defaultSwitches: Readonly<Switches> = {
  createInstancesRaisesTargetSize: true,
  createInstancesNeedsOpportunistic: true,
  requestIdReplaysFailure: true,
  overlappingOperationsQueue: true,
  operationsTakeTurns: true,
  changesShowBeforeDone: false,
  operationsExpireEarly: true,
  autoscalerResizeChangesFingerprint: true,
  autoscalerUpdateDropsSchedules: true,
  opportunisticPausesUpdater: true,
  zonalResizeUnderAutoscalerAccepted: true,
  percentNeedsTenVms: true,
  patchRechecksPercentages: true,
  versionPercentRoundsUp: true,
  repairUsesGroupTemplate: false,
  recreateUsesGroupTemplate: true,
  applyUpdatesKeepsNames: true,
  idSurvivesRecreation: false,
  updateRewritesTemplateMetadata: true,
};

export const flippedSwitches: Readonly<Switches> = {
  ...defaultSwitches,
  ...Object.fromEntries(Object.entries(defaultSwitches).map(([name, value]) => [name, !value])),
};
