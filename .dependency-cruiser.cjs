// Imports point one way along this list; a layer may skip ahead.
const layers = [
  "cli",
  "sandbox",
  "functions",
  "shared/google",
  "shared/engine",
  "shared/decide",
  "shared/model",
  "shared/manifest",
  "shared/time",
];

module.exports = {
  forbidden: [
    ...layers.slice(1).map((layer, index) => ({
      name: `${layer.replace("shared/", "")}-imports-point-one-way`,
      severity: "error",
      from: { path: `^${layer}/` },
      to: { path: `^(${layers.slice(0, index + 1).join("|")})/` },
    })),
    {
      name: "pure-layers-do-no-io",
      severity: "error",
      comment: "holidays.ts only loads a library, and that on first use.",
      from: { path: "^shared/(engine|decide|model|manifest|time)/", pathNot: "^shared/time/holidays[.]ts" },
      to: {
        pathNot: "^shared/|^node_modules/(zod|yaml|leven|@noble/hashes)/",
      },
    },
    {
      name: "simulator-shares-no-code",
      comment: "One mistake must not be able to hide on both sides.",
      severity: "error",
      from: { path: "^sandbox/compute/" },
      to: { path: "^(shared|functions)/|^sandbox/(?!compute/)" },
    },
    {
      name: "convert-is-never-deployed",
      severity: "error",
      from: { path: "^(functions|shared)/", pathNot: "^shared/convert/" },
      to: { path: "^shared/convert/" },
    },
    {
      name: "convert-is-offline",
      severity: "error",
      from: { path: "^shared/convert/" },
      to: { path: "^(cli|sandbox|functions|shared/google|shared/engine)/" },
    },
    {
      name: "loop-knows-no-group",
      comment: "The loop serves any Kind. What belongs to groups reaches it through theirs.",
      severity: "error",
      from: { path: "^shared/engine/loop/" },
      to: { path: "^shared/(engine/groups/|model/record[.]ts|decide/)", pathNot: "^shared/decide/fleet/pacing[.]ts" },
    },
    {
      name: "no-cycles",
      comment: "Between files. scripts/folder-cycles.ts forbids them between folders.",
      severity: "error",
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ["type-only"] } },
    },
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "node", "default"] },
  },
};
