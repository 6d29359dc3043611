/** Every name of a secret contains one of these. */
export const NAME_HINTS =
  "pass|pw|secret|token|key|auth|cred|cookie|psk|pin(?![gn])|salt|pepper|mnemonic|seed|otp|sessionid|stringdata|_pat(?![a-z])|community|senha|contrase|kennwort|wachtwoord|access.?code";
/** Every name of a credentials file contains one of these, or one of the above. */
const FILE_HINTS = String.raw`\.(?:env|dev\.|flask|npmrc|pypirc|yarnrc|terraformrc|pem|p8|p12|p[fp][xk]|jks|kdbx|ovpn|tf|cnf|s3cfg|boto|docker)|netrc|id_[rde]|kube|account|hosts\.|shadow|rclone`;
const HINT = new RegExp(`${NAME_HINTS}|${FILE_HINTS}`, "i");

/** A quick test that spares most text the searches for a secret's name and for a credentials file's. */
export function mayNameSecret(text: string): boolean {
  return HINT.test(text);
}
