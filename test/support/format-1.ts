import { storedFixture } from "./stored-fixture.ts";

export const { storedGroups, fillFirestore, fillMemory } = storedFixture(1);
