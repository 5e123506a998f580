// Pi's mechanics for the watch engine.

import type { Link } from "./link.ts";

export function bindWatch(_link: Link): void {}
