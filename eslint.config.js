import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

/** Top to bottom. A folder imports from its own row and the rows below it. */
const LAYERS = [
  ['cli'],
  ['demo'],
  ['operator'],
  ['sandbox'],
  ['dashboard', 'admission'],
  ['lint', 'explain'],
  ['preview', 'manifests'],
  [
    'root-policy',
    'replicated-policy',
    'policy-set',
    'history',
    'automation',
    'standalone',
    'rollout',
    'override',
  ],
  ['templates'],
  ['placement', 'encryption', 'token'],
  ['hub'],
  ['sharding'],
  ['redaction'],
  ['runtime'],
  ['kube', 'pki'],
  ['api'],
];

const importsPointDown = LAYERS.slice(1).map((folders, index) => {
  const above = LAYERS.slice(0, index + 1).flat();
  const pattern = { regex: `^(\\.\\./)+(${above.join('|')})/`, message: 'Imports point down the layers.' };
  return {
    files: folders.map((folder) => `src/${folder}/**`),
    rules: { 'no-restricted-imports': ['error', { patterns: [pattern] }] },
  };
});

export default defineConfig(
  { ignores: ['dist/'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['test/**/*.ts', '*.ts'], extends: [typescript.configs.recommended] },
  {
    files: ['src/**/*.ts'],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      '@typescript-eslint/no-unnecessary-condition': ['error', { allowConstantLoopConditions: true }],
      '@typescript-eslint/no-unsafe-type-assertion': 'error',
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  importsPointDown,
);
