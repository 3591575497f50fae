import { fileURLToPath } from 'node:url';
import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';
import layout from './scripts/eslint-layout.js';

/** The folders of src/, from top to bottom. A folder imports only from the rows below its own. */
const LAYERS = [
  ['cli'],
  ['operator', 'sandbox'],
  ['dashboard'],
  ['inspect'],
  ['standalone', 'rollout', 'history', 'automation'],
  ['root-policy', 'replicated-policy'],
  ['placement'],
  ['templates'],
  ['encryption', 'token'],
  ['hub'],
  ['runtime'],
  ['kube'],
  ['api'],
];

export default defineConfig(
  { ignores: ['dist/'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['test/**/*.ts', '*.ts'],
    extends: [typescript.configs.recommended],
    // The compiler does not read the tests, so nothing else finds a missing import before they run.
    rules: { 'no-undef': 'error' },
    languageOptions: { globals: { NodeJS: 'readonly', RequestInit: 'readonly' } },
  },
  {
    files: ['src/**/*.ts'],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { layout },
    rules: {
      'layout/layers': ['error', { root: fileURLToPath(new URL('src', import.meta.url)), layers: LAYERS }],
      'layout/no-cycle': 'error',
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
);
