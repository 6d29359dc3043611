import type { Fields } from "../values.ts";
import { type CatalogueModel, claudeModel, gptModel } from "./models.ts";

/** Models that take updates in the same way. */
export interface ModelFamily {
  readonly name: "gpt" | "claude";
  /** The model that an id stands for, if it is of this family and takes updates. */
  readonly model: (id: string) => CatalogueModel | undefined;
  /** The name of OpenCode's model option for effort. */
  readonly effortOption: string;
  /** What OpenCode's effort variants set, less the effort. Without it a routed step shows no reasoning. */
  readonly summaryOptions: Fields;
}

export const FAMILIES: Readonly<Record<ModelFamily["name"], ModelFamily>> = {
  gpt: {
    name: "gpt",
    model: gptModel,
    effortOption: "reasoningEffort",
    summaryOptions: { reasoningSummary: "auto", include: ["reasoning.encrypted_content"] },
  },
  claude: {
    name: "claude",
    model: claudeModel,
    effortOption: "effort",
    summaryOptions: { thinking: { type: "adaptive", display: "summarized" } },
  },
};
