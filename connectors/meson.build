install_subdir('python/hippos', install_dir: python.get_install_dir(),
               exclude_directories: ['__pycache__', 'jars/__pycache__', 'jobs/__pycache__',
                                     'jobs/lab/__pycache__', 'publish/__pycache__',
                                     'peers/__pycache__', 'sign_in/__pycache__', 'sql/__pycache__',
                                     'sql/catalog/__pycache__', 'sql/served/__pycache__'])
if get_option('wheel')
  python.install_sources('python/_hippos_launcher.py')
endif

spark = get_option('spark')
if spark.allowed() and find_program('mvn', required: false).found()
  # build-jar knows when there is nothing to do.
  custom_target('spark-jar', output: 'hungry-hippos-spark.jar', build_always_stale: true,
                command: [files('spark/build-jar'), '@OUTDIR@'],
                install: true, install_dir: package_folder)
elif spark.enabled()
  error('The Spark connector needs Maven and a JDK. On Debian 12, run: sudo apt-get install ' +
        ' '.join(fs.read('../scripts/apt-packages-spark.txt').split()) +
        '. To do without it, give pip --config-settings=setup-args=-Dspark=disabled')
endif
