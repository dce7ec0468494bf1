/** Reads on from the file's name. */
export const HCL_ADVICE =
  "is HCL, which only Terraform or OpenTofu can evaluate. In its folder, run `tofu show -json > state.json` for groups " +
  "that exist, or `tofu plan -out=plan && tofu show -json plan > plan.json` for new ones (`terraform show -json` " +
  "works too), and pass the JSON file";
