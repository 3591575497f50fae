import { AES_BLOCK_BYTES, decryptAes, encryptAes } from '../crypto/aes.js';
import { BCRYPT_MAX_PASSWORD_BYTES, BCRYPT_SALT_BYTES, bcryptHash } from '../crypto/bcrypt.js';
import { costly } from '../crypto/costly.js';
import { masterKey, PASSWORD_SHAPES, sitePassword } from '../crypto/master-password.js';
import { isValidUtf8, toText, type Bytes } from '../go/values/bytes.js';
import { TemplateError } from '../template-error.js';
import { fixed, INT, STRING, type CallContext, type FunctionFamily, type Parameter } from './signature.js';

const COST_OF_BCRYPT = 150;
const COST_OF_SCRYPT = 200;
const STEPS_PER_CIPHER = 100;

const UINT32: Parameter<bigint> = {
  ...INT,
  type: 'uint32',
  accepts: (value): value is bigint => typeof value === 'bigint' && BigInt.asUintN(32, value) === value,
};

/** Sprig reports a password that is too long in its result, and not as an error. */
function bcrypt(password: Bytes, context: CallContext): Bytes {
  if (password.length > BCRYPT_MAX_PASSWORD_BYTES) {
    return `failed to encrypt string with bcrypt: bcrypt: password length exceeds ${BCRYPT_MAX_PASSWORD_BYTES} bytes`;
  }
  // bcryptjs takes only text, and would hash other bytes than those given.
  if (!isValidUtf8(password)) throw new TemplateError('a password for bcrypt must be valid UTF-8');
  const salt = context.replay.randomBytes(BCRYPT_SALT_BYTES);
  return costly(context, ['bcrypt', password], COST_OF_BCRYPT, () => bcryptHash(toText(password), salt));
}

export const passwords: FunctionFamily = {
  bcrypt: fixed([STRING], ([password], context) => bcrypt(password, context)),
  htpasswd: fixed([STRING, STRING], ([user, password], context) => {
    context.budget.text(user.length);
    return user.includes(':') ? `invalid username: ${user}` : `${user}:${bcrypt(password, context)}`;
  }),
  derivePassword: fixed(
    [UINT32, STRING, STRING, STRING, STRING],
    ([counter, type, password, user, site], context) => {
      const shapes = PASSWORD_SHAPES.get(type);
      if (shapes === undefined) return `cannot find password template ${type}`;
      const key = costly(context, ['derivePassword', password, user], COST_OF_SCRYPT, () =>
        masterKey(password, user),
      );
      return sitePassword(key, site, Number(counter), shapes);
    },
  ),
  encryptAES: fixed([STRING, STRING], ([password, plaintext], { budget, replay }) => {
    if (plaintext === '') return '';
    budget.step(STEPS_PER_CIPHER);
    budget.text(Math.ceil((plaintext.length + 2 * AES_BLOCK_BYTES) / 3) * 4);
    return encryptAes(password, plaintext, replay.randomBytes(AES_BLOCK_BYTES));
  }),
  decryptAES: fixed([STRING, STRING], ([password, encoded], { budget }) => {
    if (encoded === '') return '';
    budget.step(STEPS_PER_CIPHER + encoded.length / 8);
    budget.text(encoded.length);
    return decryptAes(password, encoded);
  }),
};
