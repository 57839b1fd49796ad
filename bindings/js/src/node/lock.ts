// The lock that the command takes on a file.

import { spawnSync } from "node:child_process";

/**
 * Takes the lock if it is free. Node has no call for that. But such a lock belongs to the open file, so
 * the program `flock` can take it for us, and it lasts until we close the file. Without it, nothing is locked.
 */
export function isLockedByAnother(descriptor: number): boolean {
  return spawnSync("flock", ["-n", "3"], { stdio: ["ignore", "ignore", "ignore", descriptor] }).status === 1;
}
