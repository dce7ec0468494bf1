import { Firestore } from "@google-cloud/firestore";
import { placeholderCredentials } from "../../shared/google/clients.ts";
import { DEFAULT_DATABASE } from "../../shared/google/firestore/layout.ts";
import { EMULATED_PROJECT } from "./google-emulator.ts";

export function emulatedFirestore(host: string, databaseId = DEFAULT_DATABASE): Firestore {
  const authClient = placeholderCredentials();
  return new Firestore({ host, ssl: false, projectId: EMULATED_PROJECT, databaseId, authClient });
}
