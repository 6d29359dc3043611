import { createWordSearch } from "./word-search.ts";

/**
 * Every name of a secret contains one of these. `stringData` and `contraseña` go by their ends, since a search
 * would stop at every `string` and `const`.
 */
const NAME_HINTS = `pass pw secret token key auth cred cookie psk pin(?![gn]) salt pepper mnemonic seed otp
  sessionid ngdata _pat(?![a-z]) community
  senha ntrase kennwort wachtwoord salasana senord parola heslo
  access.?code recovery.?(?:code|phrase) backup.?(?:code|phrase) security.?(?:code|answer) verification.?code
  unlock.?code activation.?code 2fa.?code mfa.?code`.split(/\s+/);
/** Every name of a credentials file contains one of these, or one of the above. */
const FILE_HINTS = String.raw`\.env \.dev\. \.flask \.npmrc \.pypirc \.yarnrc \.terraformrc \.pem \.p8 \.p12
  \.pfx \.ppk \.jks \.kdbx \.ovpn \.tf \.cnf \.s3cfg \.boto \.docker
  netrc id_[rde] kube account hosts\. shadow rclone`.split(/\s+/);

export const findNameHints = createWordSearch(NAME_HINTS);
const findHints = createWordSearch([...NAME_HINTS, ...FILE_HINTS]);

/** A quick test that spares most text the searches for a secret's name and for a credentials file's. */
export function mayNameSecret(text: string): boolean {
  return findHints(text, 1).length > 0;
}
