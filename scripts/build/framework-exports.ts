// All that the functions use of the Functions Framework. It is CommonJS, so a bundle exports only the names given here.
export { cloudEvent } from "@google-cloud/functions-framework";
