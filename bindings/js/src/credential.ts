/** @internal */
export type Environment = Readonly<Record<string, string | undefined>>;

export interface AwsCredentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

/** A function is asked once a run, again every two minutes, and after a 401. */
export type Credential =
  | string
  | AwsCredentials
  | ((context: { caller: string | undefined }) => string | AwsCredentials | Promise<string | AwsCredentials>);
