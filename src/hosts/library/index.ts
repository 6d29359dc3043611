// Node can load our TypeScript only while the library is being imported. So what the engine imports on demand
// is loaded here, and is found again later.
import "../../classifiers/decisions.ts";
import "../../classifiers/rules.ts";
import "../../classifiers/system-one.ts";

export { createRouterFetch } from "./create-router-fetch.ts";
